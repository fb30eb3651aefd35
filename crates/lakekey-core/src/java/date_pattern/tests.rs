use super::*;
use crate::java::gregorian::DAY_MS;
use crate::java::zone::Zone;

/// 1 March 2026.
const TODAY: i64 = 20_513;

fn parse(pattern: &str, text: &str, zone: &Zone) -> Result<i64, ParseError> {
    let parser = Parser::new(&Pattern::compile(pattern).unwrap(), TODAY).unwrap();
    parser
        .parse(text.as_bytes(), zone)
        .map(|parsed| parsed.instant_ms)
}

fn print(pattern: &Pattern, ms: i64, zone: &Zone) -> String {
    let mut out = String::new();
    pattern.print(&mut out, ms, zone);
    out
}

#[test]
fn two_digit_years_lie_between_eighty_years_ago_and_nineteen_ahead() {
    let year = |text| {
        let ms = parse("yy", text, &Zone::utc()).unwrap();
        print(&Pattern::compile("yyyy").unwrap(), ms, &Zone::utc())
    };
    assert_eq!((year("45"), year("46")), ("2045".into(), "1946".into()));
}

#[test]
fn the_century_of_a_two_digit_week_year_follows_todays_week_year() {
    // 1 January 2027 lies in the last week of 2026, and 30 December 2024 in the first of 2025.
    for (today, text, expected) in [
        (20_819, "46", ["2046", "1946"]),
        (20_087, "44", ["1944", "2044"]),
    ] {
        let years = [("yy", "yyyy"), ("xx", "xxxx")].map(|(short, long)| {
            let parser = Parser::new(&Pattern::compile(short).unwrap(), today).unwrap();
            let parsed = parser.parse(text.as_bytes(), &Zone::utc()).unwrap();
            print(
                &Pattern::compile(long).unwrap(),
                parsed.instant_ms,
                &Zone::utc(),
            )
        });
        assert_eq!(years, expected);
    }
}

#[test]
fn a_skipped_time_is_an_error_and_a_repeated_one_is_the_earlier() {
    let zone = Zone::from_java_id("America/New_York").unwrap();
    let pattern = "yyyy-MM-dd HH:mm";
    assert_eq!(
        parse(pattern, "2021-03-14 02:30", &zone),
        Err(ParseError::Gap)
    );
    assert_eq!(
        parse(pattern, "2021-11-07 01:30", &zone),
        parse(pattern, "2021-11-07 05:30", &Zone::utc())
    );
}

#[test]
fn a_complete_pattern_reads_back_what_it_prints() {
    let dates = [
        "yyyy-MM-dd",
        "d MMMM y",
        "xxxx-'W'ww-e",
        "yyyy/DDD",
        "EEE, dd MMM YYYY G",
    ];
    let times = [
        "HH:mm:ss.SSS",
        "h:m:s.SSSSSS a",
        "kkmmssSSS",
        "a KK''mm''ss,SSS",
    ];
    let zones = [
        "UTC",
        "America/Sao_Paulo",
        "Australia/Lord_Howe",
        "GMT-3:30",
    ];
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..5000 {
        let date = random.choice(dates).unwrap();
        let time = random.choice(times).unwrap();
        let source = format!("{date} {time} {}", random.choice(["Z", "ZZ"]).unwrap());
        let zone = Zone::from_java_id(random.choice(zones).unwrap()).unwrap();
        let ms = random.i64(0..20_000_000 * DAY_MS) >> random.u32(..20);
        let text = print(&Pattern::compile(&source).unwrap(), ms, &zone);
        assert_eq!(
            parse(&source, &text, &Zone::utc()),
            Ok(ms),
            "{source}: {text}"
        );
    }
}

#[test]
fn any_pattern_prints_as_its_canonical_form_does_and_parses_without_panic() {
    let alphabet: Vec<char> = "GCYxwweEyyyDMMMddaKhHHkmsSzZZT''  -:/é日+19"
        .chars()
        .collect();
    let zone = Zone::from_java_id("Pacific/Apia").unwrap();
    let mut random = fastrand::Rng::with_seed(4);
    let mut read_back = 0;
    for _ in 0..20_000 {
        let length = random.usize(1..10);
        let source: String = (0..length)
            .map(|_| *random.choice(&alphabet).unwrap())
            .collect();
        let Ok(pattern) = Pattern::compile(&source) else {
            continue;
        };
        let ms = random.i64(..) >> random.u32(..40);
        let text = print(&pattern, ms, &zone);
        let canonical = Pattern::compile(&pattern.canonical()).unwrap();
        assert_eq!(print(&canonical, ms, &zone), text, "{source}");
        if let Ok(parser) = Parser::new(&pattern, TODAY) {
            read_back += usize::from(parser.parse(text.as_bytes(), &zone).is_ok());
        }
    }
    assert!(
        read_back > 5000,
        "only {read_back} texts got through the parser"
    );
}
