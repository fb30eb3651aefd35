//! Reads just enough of a transformer's SQL to prove that it leaves a column alone.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Token<'a> {
    Word(&'a str),
    Sign(char),
    /// A string literal, or anything in parentheses.
    Opaque,
}

use Token::{Opaque, Sign, Word};

/// After `WHERE`, each of these can bring other rows or other values.
const RESHAPES: [&str; 5] = ["union", "intersect", "except", "minus", "group"];

/// Whether `sql` is a plain `SELECT ... FROM <SRC>` that passes `column` on as it is.
pub(super) fn keeps(sql: &str, column: &str) -> bool {
    let sql = sql.trim().trim_end_matches(';');
    tokens(sql).is_some_and(|tokens| {
        select(&tokens).is_some_and(|(items, alias)| passes(items, alias, column))
    })
}

fn is(token: &Token<'_>, keyword: &str) -> bool {
    matches!(token, Word(word) if word.eq_ignore_ascii_case(keyword))
}

/// The select list, and the alias of the source.
fn select<'t, 'a>(tokens: &'t [Token<'a>]) -> Option<(&'t [Token<'a>], Option<&'a str>)> {
    let from = tokens.iter().position(|token| is(token, "from"))?;
    let end = tokens
        .iter()
        .position(|token| is(token, "where"))
        .unwrap_or(tokens.len());
    let alias =
        match tokens
            .get(from + 1..end)?
            .strip_prefix(&[Sign('<'), Word("SRC"), Sign('>')])?
        {
            [] => None,
            [Word(alias)] => Some(*alias),
            [word, Word(alias)] if is(word, "as") => Some(*alias),
            _ => return None,
        };
    let reshapes = |token| RESHAPES.iter().any(|keyword| is(token, keyword));
    (is(&tokens[0], "select") && !tokens[end..].iter().any(reshapes))
        .then(|| (&tokens[1..from], alias))
}

fn passes(items: &[Token<'_>], alias: Option<&str>, column: &str) -> bool {
    let mut is_kept = false;
    for item in items.split(|token| *token == Sign(',')) {
        let item = match item {
            [Word(table), Sign('.'), rest @ ..] if Some(*table) == alias => rest,
            _ => item,
        };
        match item {
            [Sign('*')] => is_kept = true,
            [Word(name)] if *name == column => is_kept = true,
            // The last word of any other item is the name of its column.
            [.., Word(name)] if !name.eq_ignore_ascii_case(column) => {}
            _ => return false,
        }
    }
    is_kept
}

/// The tokens outside parentheses. `None` if there is a comment, or an unclosed quote or
/// parenthesis.
fn tokens(mut sql: &str) -> Option<Vec<Token<'_>>> {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut tokens = Vec::new();
    let mut depth = 0usize;
    while let Some(first) = sql.chars().next() {
        let rest = &sql[first.len_utf8()..];
        let (token, length) = match first {
            _ if sql.starts_with("--") || sql.starts_with("/*") => return None,
            '\'' | '"' | '`' => {
                let inner = &rest[..rest.find(first)?];
                if inner.ends_with('\\') {
                    return None;
                }
                (
                    if first == '`' { Word(inner) } else { Opaque },
                    inner.len() + 2,
                )
            }
            _ if is_in_word(first) => {
                let length = sql.find(|c| !is_in_word(c)).unwrap_or(sql.len());
                (Word(&sql[..length]), length)
            }
            _ => (Sign(first), first.len_utf8()),
        };
        sql = &sql[length..];
        match token {
            Sign('(') => depth += 1,
            Sign(')') => {
                depth = depth.checked_sub(1)?;
                if depth == 0 {
                    tokens.push(Opaque);
                }
            }
            _ if depth == 0 && !first.is_whitespace() => tokens.push(token),
            _ => {}
        }
    }
    (depth == 0).then_some(tokens)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_that_is_passed_on_is_kept() {
        for sql in [
            "SELECT * FROM <SRC>",
            "select a.*, to_date(day) as d2, 'x, day' note from <SRC> a where day > 0;",
            "SELECT id, `day`, extract(year FROM day) AS year FROM <SRC> AS s",
            "SELECT s.day FROM <SRC> s WHERE id IN (SELECT 1 UNION SELECT 2)",
        ] {
            assert!(keeps(sql, "day"), "{sql}");
        }
    }

    #[test]
    fn anything_else_is_not() {
        for sql in [
            "",
            "FROM <SRC>",
            "SELECT *, to_date(at) AS day FROM <SRC>",
            "SELECT *, to_date(at) DAY FROM <SRC>",
            "SELECT *, cast(day AS date) FROM <SRC>",
            "SELECT *, inline(parts) FROM <SRC>",
            "SELECT id FROM <SRC>",
            "SELECT id, Day FROM <SRC>",
            "SELECT after.* FROM <SRC>",
            "SELECT after.day FROM <SRC> s",
            "SELECT * FROM <SRC> a JOIN days b ON a.id = b.id",
            "SELECT * FROM <SRC> LATERAL VIEW explode(days) AS day",
            "SELECT * FROM (SELECT 1 AS day FROM <SRC>)",
            "SELECT day FROM <SRC> WHERE id > 0 UNION SELECT id FROM <SRC>",
            "SELECT day FROM <SRC> WHERE id > 0 GROUP BY ROLLUP(day)",
            "SELECT id -- , day\n FROM <SRC>",
            "SELECT 'a\\', day, \\'' AS b FROM <SRC>",
            "SELECT day, (1 AS b FROM <SRC>",
        ] {
            assert!(!keeps(sql, "day"), "{sql}");
        }
    }
}
