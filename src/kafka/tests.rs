use std::ops::ControlFlow;

use lakekey_core::enrich::{Headers as _, OutputRecord};
use rdkafka::mocking::MockCluster;

use super::*;

/// The safe wrapper can neither write nor read such a name, so the record is built here.
#[test]
fn a_header_name_that_is_not_utf8_is_passed_on() {
    let mock = MockCluster::new(1).unwrap();
    mock.create_topic("relay", 3, 1).unwrap();
    let common = [("bootstrap.servers".into(), mock.bootstrap_servers())].into();
    let settings = KafkaSettings {
        common,
        ..KafkaSettings::default()
    };
    let runtime = tokio::runtime::Builder::new_current_thread()
        .build()
        .unwrap();
    let admin = Admin::connect(&settings, Side::Input, runtime.handle()).unwrap();
    let delivery = Delivery {
        may_repeat: false,
        transactional_id: None,
        max_batch_bytes: 1000,
        partitions: Some(1),
    };
    let mut producer = Producer::new(&settings, delivery).unwrap();
    let topic = producer.open("relay").unwrap();

    let mut write = |record: OutputRecord<'_>, source: Option<&Record<'_>>| {
        assert_eq!(producer.send(topic, &record, source, 0), Ok(()));
        let mut report = None;
        for _ in 0..10 {
            if report.is_none() {
                producer.poll(REQUEST_TIMEOUT, |_, outcome| report = Some(outcome));
            }
        }
        assert_eq!(report, Some(Ok(0)));
    };
    let read = |partition, visit: &mut dyn FnMut(Record<'_>)| {
        let scan = Scan::of_partitions(&admin, &[Partition::new("relay", partition)], "group");
        let found = scan.unwrap().for_each(|record| {
            visit(record);
            ControlFlow::Break(())
        });
        assert_eq!(found, Ok(Some(())));
    };

    let odd = c"\xff\xfe";
    let ours = c"ours";
    let first = OutputRecord {
        added_headers: [
            Some((odd, b"kept")),
            Some((ours, b"stale")),
            None,
            None,
            None,
            None,
            None,
        ],
        ..OutputRecord::default()
    };
    write(first, None);
    read(0, &mut |record| {
        let copy = OutputRecord {
            partition: 1,
            removed_headers: &[ours.into()],
            ..OutputRecord::default()
        };
        write(copy, Some(&record));
    });
    read(1, &mut |record| {
        let values = [odd, ours].map(|name| record.last(name));
        assert_eq!(values, [Some(&b"kept"[..]), None]);
    });
}
