//! The whole state of the model: the clock, the cluster, and what the checks remember.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::faults::{Fault, Faults};
use super::group::Group;
use super::input::InputTopic;
use super::oracle::Oracle;
use super::replay::Replay;
use super::session::ProducerSession;
use super::state::StateModel;
use super::table::Table;
use super::transactions::Coordinator;
use crate::kafka::KafkaError;
use crate::time::{Clock, Moment};

/// 2026-03-01T00:00:00Z.
const EPOCH_MS: i64 = 1_772_323_200_000;

pub type SharedWorld = Rc<RefCell<World>>;

/// Adds a line to the trace, if there is one.
macro_rules! trace {
    ($world:expr, $($text:tt)*) => {
        if $world.trace.is_some() {
            let line = format!("{:9.3}  {}", $world.time.as_secs_f64(), format_args!($($text)*));
            $world.trace.get_or_insert_default().push(line);
        }
    };
}
pub(crate) use trace;

pub struct World {
    pub random: fastrand::Rng,
    pub faults: Faults,
    /// The virtual time since the run began.
    pub time: Duration,
    began: Instant,
    pub stepped_at: Duration,
    pub brokers_down_until: Duration,
    pub registry_down_until: Duration,
    pub input: InputTopic,
    pub group: Group,
    pub coordinator: Coordinator,
    /// Every producer ever created, since its requests outlive it.
    pub sessions: Vec<ProducerSession>,
    pub deleted_topics: BTreeSet<String>,
    /// Whether the topics' settings may be read.
    pub shows_limits: bool,
    pub oracle: Oracle,
    pub replay: Replay,
    pub state: StateModel,
    pub table: Table,
    /// How many moves and deletes by key the table has been checked for.
    pub checked_cures: u64,
    pub replayed_letters: u64,
    pub revoked_in: BTreeSet<&'static str>,
    pub trace: Option<Vec<String>>,
}

impl World {
    pub fn shared(seed: u64, is_traced: bool) -> SharedWorld {
        let mut random = fastrand::Rng::with_seed(seed);
        let is_tracked = seed % 2 == 1;
        Rc::new(RefCell::new(Self {
            faults: Faults::new(&mut random, is_tracked),
            shows_limits: random.bool(),
            time: Duration::ZERO,
            began: Instant::now(),
            stepped_at: Duration::ZERO,
            brokers_down_until: Duration::ZERO,
            registry_down_until: Duration::ZERO,
            input: InputTopic::new(random.usize(1..=3)),
            group: Group::new(&mut random),
            coordinator: Coordinator::default(),
            sessions: Vec::new(),
            deleted_topics: BTreeSet::new(),
            oracle: Oracle::default(),
            replay: Replay::default(),
            state: StateModel {
                is_on: is_tracked,
                ..StateModel::default()
            },
            table: Table::default(),
            checked_cures: 0,
            replayed_letters: 0,
            revoked_in: BTreeSet::new(),
            trace: is_traced.then(Vec::new),
            random,
        }))
    }

    pub fn now(&self) -> Moment {
        Moment {
            instant: self.began + self.time,
            unix_ms: EPOCH_MS + self.time.as_millis() as i64,
        }
    }

    pub fn strikes(&mut self, fault: Fault) -> bool {
        let strikes = self.faults.strikes(fault, &mut self.random);
        if strikes {
            trace!(self, "FAULT {fault:?}");
        }
        strikes
    }

    pub fn one_in(&mut self, chances: u32) -> bool {
        self.random.u32(..chances) == 0
    }

    /// A time up to `seconds` from now.
    pub fn soon(&mut self, seconds: u64) -> Duration {
        self.time + Duration::from_millis(self.random.u64(..seconds * 1000))
    }

    pub fn are_brokers_down(&self) -> bool {
        self.time < self.brokers_down_until
    }

    /// Advances the clock by `wait`, and returns the error of a call that timed out.
    pub fn time_out(&mut self, wait: Duration) -> KafkaError {
        self.time += wait;
        KafkaError::transient("timed out")
    }
}

impl Clock for SharedWorld {
    fn now(&self) -> Moment {
        self.borrow().now()
    }
}
