//! `urllib.parse`, which takes a URL apart without judging or normalizing it.

#[derive(Default)]
pub struct Url<'a> {
    pub scheme: String,
    pub netloc: &'a str,
    pub path: &'a str,
    pub query: &'a str,
    pub fragment: &'a str,
}

impl<'a> Url<'a> {
    pub fn split(text: &'a str) -> Url<'a> {
        let text = text.trim_start_matches(|c| c <= ' ');
        let is_scheme = |name: &str| {
            name.starts_with(|c: char| c.is_ascii_alphabetic())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
        };
        let (scheme, rest) = text.split_once(':').filter(|(name, _)| is_scheme(name)).unwrap_or(("", text));
        let (rest, fragment) = rest.split_once('#').unwrap_or((rest, ""));
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (netloc, path) =
            rest.strip_prefix("//").map_or(("", rest), |rest| rest.split_at(rest.find('/').unwrap_or(rest.len())));
        Url { scheme: scheme.to_ascii_lowercase(), netloc, path, query, fragment }
    }

    pub fn user_and_password(&self) -> (Option<&'a str>, Option<&'a str>) {
        let Some((login, _)) = self.netloc.rsplit_once('@') else { return (None, None) };
        login.split_once(':').map_or((Some(login), None), |(user, password)| (Some(user), Some(password)))
    }

    /// Either may be empty.
    pub fn host_and_port(&self) -> (&'a str, &'a str) {
        let place = self.netloc.rsplit('@').next().unwrap_or_default();
        match place.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            Some((host, rest)) => (host, rest.trim_start_matches(':')),
            None => place.split_once(':').unwrap_or((place, "")),
        }
    }
}
