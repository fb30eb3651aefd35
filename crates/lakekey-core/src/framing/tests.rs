use std::ffi::CStr;

use super::*;

const EIGHT: Framing = Framing::Apicurio(Apicurio {
    use_id: UseId::GlobalId,
    id_bytes: IdBytes::Eight,
});
const FOUR: Framing = Framing::Apicurio(Apicurio {
    use_id: UseId::ContentId,
    id_bytes: IdBytes::Four,
});
const GLOBAL: &CStr = c"apicurio.value.globalId";
const CONTENT: &CStr = c"apicurio.value.contentId";
const CONFLUENT: &CStr = c"__value_schema_id";
const NINE: &[u8] = &[0, 0, 0, 0, 0, 0, 0, 9];

fn open(
    framing: Framing,
    value: &[u8],
    headers: &[(&CStr, &[u8])],
) -> Result<(SchemaRef, Vec<u8>), FrameError> {
    let framed = framing.unframe(value, &headers.to_vec(), Part::Value)?;
    Ok((framed.id, framed.body.datum(&mut Vec::new())?.to_vec()))
}

fn glue(compression: u8, body: &[u8]) -> Vec<u8> {
    [&[3, compression], &[7; 16][..], body].concat()
}

#[test]
fn a_prefix_gives_the_id_and_the_rest_is_the_datum() {
    for (framing, value, id) in [
        (
            Framing::Confluent,
            &[0, 0, 0, 1, 2, 7][..],
            SchemaRef::Id(258),
        ),
        (FOUR, &[0, 0, 0, 1, 2, 7], SchemaRef::ContentId(258)),
        (
            EIGHT,
            &[0, 0, 0, 0, 1, 0, 0, 0, 2, 7],
            SchemaRef::GlobalId((1 << 32) + 2),
        ),
        (Framing::Glue, &glue(0, &[7]), SchemaRef::Guid([7; 16])),
    ] {
        assert_eq!(open(framing, value, &[]), Ok((id, vec![7])));
        assert_eq!(framing.frame(id, false).prefix(), &value[..value.len() - 1]);
    }
}

#[test]
fn a_header_wins_over_a_datum_that_looks_like_a_prefix() {
    let datum = [0, 0, 0, 0, 0, 0, 0, 0, 5, 1];
    for (framing, header, id) in [
        (
            Framing::Confluent,
            (CONFLUENT, &NINE[3..]),
            SchemaRef::Id(9),
        ),
        (
            Framing::Confluent,
            (CONFLUENT, &[1; 17]),
            SchemaRef::Guid([1; 16]),
        ),
        (FOUR, (GLOBAL, NINE), SchemaRef::GlobalId(9)),
        (EIGHT, (CONTENT, NINE), SchemaRef::ContentId(9)),
    ] {
        assert_eq!(open(framing, &datum, &[header]), Ok((id, datum.to_vec())));
        let frame = framing.frame(id, true);
        assert_eq!((frame.prefix(), frame.header()), (&[][..], Some(header)));
    }
}

#[test]
fn a_key_has_headers_of_its_own() {
    let headers = vec![(GLOBAL, &[1; 8][..]), (c"apicurio.key.globalId", NINE)];
    let framed = EIGHT.unframe(&[2], &headers, Part::Key).unwrap();
    assert_eq!(framed.id, SchemaRef::GlobalId(9));
}

#[test]
fn a_malformed_header_is_refused() {
    for header in [&[][..], &[0, 1], &[1, 0, 0, 0, 5], b"12345"] {
        let refusal = |framing, name| open(framing, &[0; 12], &[(name, header)]).unwrap_err();
        let length = header.len();
        assert_eq!(
            refusal(Framing::Confluent, CONFLUENT),
            FrameError::ConfluentHeader(length)
        );
        assert_eq!(refusal(EIGHT, GLOBAL), FrameError::ApicurioHeader(length));
    }
}

#[test]
fn glues_zlib_is_inflated_up_to_a_limit() {
    let inflate = |body: &[u8]| open(Framing::Glue, &glue(5, body), &[]).map(|(_, datum)| datum);
    // From AWS's serializer.
    let compressed = b"\x78\x9c\xe3\x63\x71\x71\x05\x00\x01\x15\x00\x9c";
    assert_eq!(inflate(compressed), Ok(b"\x0e\x04DE".to_vec()));
    for length in 0..compressed.len() {
        assert_eq!(inflate(&compressed[..length]), Err(FrameError::Damaged));
    }
    let wrong_checksum = [&compressed[..11], &[0]].concat();
    assert_eq!(inflate(&wrong_checksum), Err(FrameError::Damaged));

    let zeros = vec![0; error::MAX_INFLATED_BYTES + 1];
    let bomb = miniz_oxide::deflate::compress_to_vec_zlib(&zeros, 1);
    assert_eq!(inflate(&bomb), Err(FrameError::InflatesTooFar));
}

#[test]
fn another_registrys_framing_is_named_with_the_setting_that_reads_it() {
    let confluent = [0, 0, 0, 0, 1, 2, 2];
    let apicurio = [0, 0, 0, 0, 0, 0, 0, 0, 15, 2];
    let in_header = [(GLOBAL, NINE)];
    for (framing, value, headers, kind) in [
        (Framing::Confluent, &glue(0, &[2])[..], &[][..], "glue"),
        (Framing::Confluent, &apicurio, &[], "apicurio"),
        (Framing::Confluent, &[2, 2], &in_header, "apicurio"),
        (EIGHT, &glue(5, &[2]), &[], "glue"),
        (EIGHT, &confluent, &[], "confluent"),
        (EIGHT, &[2, 2], &[(CONFLUENT, &NINE[3..])], "confluent"),
        (FOUR, &apicurio, &[], "apicurio"),
        (Framing::Glue, &confluent, &[], "confluent"),
        (Framing::Glue, &apicurio, &[], "apicurio"),
        (Framing::Glue, &[2, 2], &in_header, "apicurio"),
    ] {
        let message = open(framing, value, headers).unwrap_err().to_string();
        assert!(message.contains(&format!("kind = \"{kind}\"")), "{message}");
    }
}

#[test]
fn an_unknown_id_can_be_a_piece_of_a_datum() {
    let doubt = |framing: Framing, value: &[u8], headers: Vec<(&CStr, &[u8])>| {
        let framed = framing.unframe(value, &headers, Part::Value).unwrap();
        framing.suspected_framing(&framed, &headers)
    };
    let envelope = [0, 2, 14, 4, 68, 69, 0, 0, 0, 0];
    assert_eq!(
        doubt(Framing::Confluent, &envelope, vec![(GLOBAL, NINE)]),
        Some(FrameError::ApicurioInHeader)
    );
    assert_eq!(doubt(Framing::Confluent, &envelope, vec![]), None);
    assert_eq!(
        doubt(EIGHT, &[0, 0, 0, 0, 1, 2, 3, 4, 5], vec![]),
        Some(FrameError::FourByteId)
    );
    assert_eq!(doubt(EIGHT, &[0, 0, 0, 0, 0, 2, 3, 4, 5], vec![]), None);
}

#[test]
fn other_bytes_are_named_for_what_they_are() {
    let cases: [(&[u8], _); 6] = [
        (b"", FrameError::Empty),
        (&[0, 0, 0], FrameError::TooShort(3, 5)),
        (b" {\"id\":1}\n", FrameError::JsonText),
        (&[0xc3, 1, 0, 0, 0, 0, 0, 0, 0, 0], FrameError::SingleObject),
        (b"Obj\x01\x04", FrameError::Container),
        (b"hello", FrameError::Magic(b'h', 0)),
    ];
    for (value, error) in cases {
        assert_eq!(open(Framing::Confluent, value, &[]), Err(error));
    }
    let as_json = [(GLOBAL, NINE), (c"apicurio.value.encoding", b"JSON")];
    assert_eq!(open(EIGHT, b"{}", &as_json), Err(FrameError::JsonEncoding));
    assert_eq!(
        open(Framing::Glue, &glue(1, &[]), &[]),
        Err(FrameError::Compression(1))
    );
    assert_eq!(
        open(Framing::Glue, &[3, 0, 1], &[]),
        Err(FrameError::TooShort(3, 18))
    );
}
