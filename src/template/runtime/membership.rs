//! `name in list` for a long list of plain strings that is asked again and again, as a group is by each of its hosts.

use std::cell::RefCell;
use std::sync::{Arc, Weak};

use foldhash::{HashMap, HashSet};

use crate::data::{Kind, Marks, Value};

/// A shorter list is searched as quickly without an index.
const LONG: usize = 64;
const MOST_LISTS: usize = 256;

enum Index {
    /// It may never be asked again.
    Unbuilt,
    Of(HashSet<Arc<str>>),
    /// It holds more than plain strings.
    Unfit,
}

/// The weak reference keeps another list from taking this one's address.
type Known = (Weak<Vec<Value>>, Index);

thread_local! {
    static LISTS: RefCell<HashMap<*const Vec<Value>, Known>> = RefCell::default();
}

/// Nothing if the list has to be searched.
pub fn look_up(list: &Arc<Vec<Value>>, text: &str) -> Option<bool> {
    if list.len() < LONG {
        return None;
    }
    LISTS.with_borrow_mut(|lists| {
        let Some((_, index)) = lists.get_mut(&Arc::as_ptr(list)) else {
            if lists.len() == MOST_LISTS {
                lists.clear();
            }
            lists.insert(Arc::as_ptr(list), (Arc::downgrade(list), Index::Unbuilt));
            return None;
        };
        if matches!(index, Index::Unbuilt) {
            *index = list.iter().map(plain_text).collect::<Option<_>>().map_or(Index::Unfit, Index::Of);
        }
        if let Index::Of(texts) = index { Some(texts.contains(text)) } else { None }
    })
}

fn plain_text(value: &Value) -> Option<Arc<str>> {
    let Kind::Str(text) = &value.kind else { return None };
    (value.marks.inherited() == Marks::NONE && !super::slot::is_worth_keeping(value)).then(|| text.clone())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_long_list_of_plain_strings_that_is_asked_twice_gets_an_index() {
        let list =
            |last: Value| Arc::new((0..LONG).map(|n| format!("h{n}").into()).chain([last]).collect::<Vec<Value>>());
        let mut plain = list("last".into());
        assert_eq!(["h1", "last", "other"].map(|name| look_up(&plain, name)), [None, Some(true), Some(false)]);
        Arc::make_mut(&mut plain).push("other".into());
        assert_eq!([(); 2].map(|()| look_up(&plain, "other")), [None, Some(true)]);
        for unfit in [Value::from("x").marked(Marks::SECRET), Value::trusted("{{ x }}", None), 1.into()].map(list) {
            assert_eq!([(); 2].map(|()| look_up(&unfit, "h1")), [None, None]);
        }
    }
}
