//! The lines of a crontab, with the comments by which Ansible knows its jobs.

use crate::modules::framework::{Failure, Result};
use crate::modules::system::words;

const MARK: &str = "#Ansible: ";

#[derive(Clone, PartialEq)]
pub struct Table(Vec<String>);

/// Where a new variable goes.
pub enum Place<'a> {
    Top,
    Before(&'a str),
    After(&'a str),
}

impl Table {
    pub fn parse(text: &str) -> Table {
        Table(text.lines().map(String::from).collect())
    }

    pub fn text(&self) -> String {
        let length = self.0.iter().rposition(|line| !line.is_empty()).map_or(0, |last| last + 1);
        words::join_lines(&self.0[..length])
    }

    pub fn is_blank(&self) -> bool {
        self.0.iter().all(|line| line.trim().is_empty())
    }

    pub fn job_names(&self) -> Vec<&str> {
        self.0.iter().filter_map(|line| line.strip_prefix(MARK)).collect()
    }

    pub fn variable_names(&self) -> Vec<&str> {
        let names = self.0.iter().filter_map(|line| Some(line.split_once('=')?.0));
        names.filter(|name| !name.is_empty() && !name.contains(char::is_whitespace)).collect()
    }

    /// Replaces the job under each mark with this name, or removes both. Says whether there was such a mark.
    fn replace_job(&mut self, name: &str, job: Option<&str>) -> bool {
        let (mut lines, mut found) = (std::mem::take(&mut self.0).into_iter().peekable(), false);
        while let Some(line) = lines.next() {
            if line.strip_prefix(MARK) != Some(name) {
                self.0.push(line);
                continue;
            }
            found = true;
            // Someone may have deleted the job and left its mark.
            lines.next_if(|next| !next.starts_with(MARK));
            self.0.extend(job.map(|job| [line, job.into()]).into_iter().flatten());
        }
        found
    }

    /// The same line without a name is adopted rather than repeated.
    pub fn set_job(&mut self, name: &str, job: &str) {
        if self.replace_job(name, Some(job)) {
            return;
        }
        let is_unnamed = |index: usize| index == 0 || !self.0[index - 1].starts_with(MARK);
        match (0..self.0.len()).find(|&index| self.0[index] == job && is_unnamed(index)) {
            Some(index) => self.0.insert(index, format!("{MARK}{name}")),
            None => self.0.extend([format!("{MARK}{name}"), job.into()]),
        }
    }

    pub fn remove_job(&mut self, name: &str) {
        self.replace_job(name, None);
    }

    pub fn set_variable(&mut self, name: &str, value: &str, place: Place) -> Result<()> {
        let assignment = format!("{name}=\"{value}\"");
        if self.0.iter().any(|line| assigns(line, name)) {
            self.0.iter_mut().filter(|line| assigns(line, name)).for_each(|line| line.clone_from(&assignment));
            return Ok(());
        }
        let position = |other| {
            let found = self.0.iter().position(|line| assigns(line, other));
            found.ok_or_else(|| Failure::new(format!("Variable named '{other}' not found.")))
        };
        let index = match place {
            Place::Top => 0,
            Place::Before(other) => position(other)?,
            Place::After(other) => position(other)? + 1,
        };
        self.0.insert(index, assignment);
        Ok(())
    }

    pub fn remove_variable(&mut self, name: &str) {
        self.0.retain(|line| !assigns(line, name));
    }
}

fn assigns(line: &str, name: &str) -> bool {
    line.strip_prefix(name).is_some_and(|rest| rest.starts_with('='))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_goes_under_its_mark() {
        for (before, after) in [
            ("", "#Ansible: a\n@daily new\n"),
            ("#Ansible: a\n@daily old\nrest", "#Ansible: a\n@daily new\nrest\n"),
            ("x\n@daily new\ny\n", "x\n#Ansible: a\n@daily new\ny\n"),
            ("#Ansible: b\n@daily new\n", "#Ansible: b\n@daily new\n#Ansible: a\n@daily new\n"),
            ("#Ansible: a\n#Ansible: b\n@daily b\n", "#Ansible: a\n@daily new\n#Ansible: b\n@daily b\n"),
        ] {
            let mut table = Table::parse(before);
            table.set_job("a", "@daily new");
            assert_eq!(table.text(), after);
        }
    }

    #[test]
    fn a_new_variable_goes_where_it_is_told() {
        let mut table = Table::parse("AB=1\n@daily x=1\n");
        table.set_variable("A", "2", Place::After("AB")).unwrap();
        table.set_variable("B", "3", Place::Top).unwrap();
        table.set_variable("AB", "", Place::Before("B")).unwrap();
        assert_eq!(table.text(), "B=\"3\"\nAB=\"\"\nA=\"2\"\n@daily x=1\n");
        assert_eq!(table.variable_names(), ["B", "AB", "A"]);
        assert!(table.set_variable("C", "", Place::Before("D")).is_err());
    }
}
