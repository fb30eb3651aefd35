//! One run: a storm of faults, a calm and a stop, with a supervisor that restarts instances and an
//! operator who does what an error message says.

use std::time::Duration;

use lakekey_core::enrich::{Rules, Tracking};

use super::instance::Instance;
use super::model::faults::Fault;
use super::model::group::SESSION_TIMEOUT;
use super::model::input::TENANTS;
use super::model::output::{DEAD_LETTERS, OUTPUT};
use super::model::world::{SharedWorld, trace};
use super::settings::random_config;
use crate::config::{Guarantee, OnLostOffsets, PipelineConfig};
use crate::error::Error;
use crate::pipeline::mode::Mode;

const STORM_STEPS: u32 = 1500;
/// Many times what the slowest seed needs to catch up.
const CALM_STEPS: u32 = 50_000;

pub struct Scenario {
    world: SharedWorld,
    config: PipelineConfig,
    rules: Rules,
    output_topics: Vec<String>,
    /// A restarted instance keeps its index, and with it its transactional ids.
    instances: Vec<Option<Instance>>,
    is_calm: bool,
}

impl Scenario {
    pub fn new(shared: &SharedWorld) -> Self {
        let world = &mut *shared.borrow_mut();
        let mut config = random_config(world);
        if world.state.is_on && !world.faults.is_gentle && world.one_in(4) {
            world.state.has_untracked_past = true;
            config.table.enrich.tracking = Tracking::Off;
        }
        world.oracle.guarantee = config.output.guarantee;
        world.input.has_deletes = !world.state.is_on && world.one_in(2);
        if world.one_in(2) {
            world.reset_offsets();
        }
        let topic = &config.output.topic;
        let mut output_topics = vec![DEAD_LETTERS.into()];
        output_topics.extend(TENANTS.map(|tenant| topic.replace("{partition_path}", tenant)));
        Self {
            world: shared.clone(),
            rules: config.table.rules().unwrap(),
            config,
            output_topics,
            instances: (0..world.random.usize(1..=2)).map(|_| None).collect(),
            is_calm: false,
        }
    }

    pub fn run(mut self) -> Result<(), String> {
        for step in 0..STORM_STEPS {
            if step == STORM_STEPS / 2 && self.world.borrow().state.has_untracked_past {
                self.config.table.enrich.tracking = Tracking::On;
                self.kill_all();
            }
            self.storm();
            self.restart();
            self.step()?;
        }
        self.calm();
        self.catch_up()?;
        {
            let world = &mut *self.world.borrow_mut();
            world
                .input
                .logs
                .iter_mut()
                .for_each(|log| log.is_truncated = false);
            if world.state.has_untracked_past {
                world.update_every_row();
            }
            world.append(60);
        }
        self.catch_up()?;
        self.instances.iter().flatten().for_each(Instance::stop);
        while self.instances.iter().any(Option::is_some) {
            self.step()?;
        }
        let world = &mut *self.world.borrow_mut();
        world.check_end();
        world.oracle.violation.take().map_or(Ok(()), Err)
    }

    fn step(&mut self) -> Result<(), String> {
        let mut world = self.world.borrow_mut();
        world.step();
        world.step_replay(&self.rules, self.instances.iter().any(Option::is_some));
        let name = world.random.usize(..self.instances.len());
        let time = world.time;
        drop(world);
        match &mut self.instances[name] {
            Some(instance) if time >= instance.frozen_until => {
                if let Some(outcome) = instance.step() {
                    self.on_exit(name, outcome);
                }
            }
            _ => self.world.borrow_mut().time += Duration::from_millis(20),
        }
        self.world
            .borrow_mut()
            .oracle
            .violation
            .take()
            .map_or(Ok(()), Err)
    }

    fn kill_all(&mut self) {
        let running = self.instances.iter_mut().filter_map(Option::take);
        running.for_each(Instance::kill);
    }

    fn restart(&mut self) {
        for (name, slot) in self.instances.iter_mut().enumerate() {
            let mut world = self.world.borrow_mut();
            if slot.is_none() && !world.are_brokers_down() && world.one_in(5) {
                let is_bounded = !self.is_calm && world.one_in(4);
                let mode = if is_bounded {
                    Mode::UntilEnd
                } else {
                    Mode::Follow
                };
                drop(world);
                *slot = Some(Instance::start(
                    &self.world,
                    name,
                    self.config.clone(),
                    mode,
                ));
            }
        }
    }

    /// Writes some input, and strikes with the faults that are not tied to a client's call.
    fn storm(&mut self) {
        self.disturb_cluster();
        self.disturb_instance();
    }

    fn disturb_cluster(&self) {
        let world = &mut *self.world.borrow_mut();
        if world.one_in(40) {
            let count = world.random.usize(1..20);
            world.append(count);
        }
        if world.strikes(Fault::Rebalance) {
            world.group.rebalance();
        }
        if world.strikes(Fault::BrokerOutage) {
            world.brokers_down_until = world.soon(15);
        }
        if world.strikes(Fault::RegistryOutage) {
            world.registry_down_until = world.soon(15);
        }
        if world.strikes(Fault::Retention) {
            world.apply_retention();
        }
        if world.strikes(Fault::Truncation) {
            world.truncate();
        }
        if world.strikes(Fault::ReplacedInput) {
            world.replace_input();
        }
        if world.state.is_on && world.strikes(Fault::Compaction) {
            world.compact_state();
        }
        if world.state.is_on && world.strikes(Fault::LostStateTopic) {
            world.lose_state_topic();
        }
        if world.strikes(Fault::DeletedOutput) {
            let topic = world.random.choice(&self.output_topics).cloned();
            world.deleted_topics.extend(topic);
        } else if world.one_in(200) {
            world.deleted_topics.pop_first();
        }
    }

    fn disturb_instance(&mut self) {
        let mut world = self.world.borrow_mut();
        let name = world.random.usize(..self.instances.len());
        if self.config.output.guarantee == Guarantee::ExactlyOnce {
            let is_denied = world.strikes(Fault::Denial);
            if is_denied || world.strikes(Fault::Fencing) {
                world.coordinator.fence(|(instance, _)| instance == name);
            }
            if is_denied {
                world.coordinator.denied_instances = [name].into();
            }
        }
        if world.state.is_on && world.strikes(Fault::LostFolder) {
            world.lose_folder(name);
        }
        let Some(instance) = &mut self.instances[name] else {
            return;
        };
        let is_frozen = world.strikes(Fault::Freeze);
        if is_frozen {
            instance.frozen_until = world.soon(10) + SESSION_TIMEOUT;
            instance
                .members()
                .for_each(|member| world.oracle.froze(member));
        }
        if is_frozen || world.strikes(Fault::Expulsion) {
            instance
                .members()
                .for_each(|member| world.group.expel(member));
        }
        if world.strikes(Fault::Stop) {
            instance.pipeline.stop.request(world.now().instant);
        }
        if world.strikes(Fault::Kill) {
            drop(world);
            self.instances[name]
                .take()
                .into_iter()
                .for_each(Instance::kill);
        }
    }

    /// Ends the faults. A template's topics stay deleted, and one of two instances stays denied.
    fn calm(&mut self) {
        let world = &mut *self.world.borrow_mut();
        trace!(world, "the faults end");
        self.is_calm = true;
        world.faults.end();
        world
            .deleted_topics
            .retain(|topic| topic != OUTPUT && topic != DEAD_LETTERS);
        if self.instances.len() == 1 {
            world.coordinator.denied_instances.clear();
        }
    }

    /// Runs until the group's offsets have stayed at the end of the input for a while.
    fn catch_up(&mut self) -> Result<(), String> {
        let mut quiet_checks = 0;
        for step in 0..CALM_STEPS {
            self.restart();
            self.step()?;
            if step % 20 == 0 {
                let world = self.world.borrow();
                let is_quiet = world.is_caught_up() && self.is_settled();
                quiet_checks = if is_quiet { quiet_checks + 1 } else { 0 };
                if quiet_checks > 5 {
                    return Ok(());
                }
            }
        }
        Err("stall: the faults are over, and the group does not catch up".into())
    }

    /// Whether no outage lingers, and every instance is up and following the input.
    fn is_settled(&self) -> bool {
        let world = self.world.borrow();
        let is_up = |instance: &Option<Instance>| {
            instance
                .as_ref()
                .is_some_and(|i| world.time > i.frozen_until && !i.pipeline.stop.is_requested())
        };
        world.time > world.brokers_down_until.max(world.registry_down_until)
            && world.now().unix_ms > world.replay.pause.until_ms
            && self.instances.iter().all(is_up)
    }

    /// Checks that a run fails only for a fault that has struck, and that its message names it.
    fn on_exit(&mut self, name: usize, outcome: Result<(), Error>) {
        let Some(instance) = self.instances[name].take() else {
            return;
        };
        let mut world = self.world.borrow_mut();
        let has_struck = |fault| world.faults.has_struck(fault);
        let message = match outcome {
            Ok(()) => {
                let is_short =
                    |(p, end): (_, &i64)| world.group.offsets.get(p).map_or(0, |c| c.offset) < *end;
                if instance.pipeline.stop.is_complete()
                    && !(has_struck(Fault::Truncation) || has_struck(Fault::ReplacedInput))
                    && instance.ends.iter().any(is_short)
                {
                    world
                        .oracle
                        .fail("loss: a bounded run completes before its end".into());
                }
                return;
            }
            Err(error) => error.to_string(),
        };
        if message.contains("created again") && has_struck(Fault::ReplacedInput) {
            // Often the instance is restarted before the operator has reset the offsets.
            if world.one_in(3) {
                world.reset_offsets();
                drop(world);
                self.kill_all();
            }
        } else if message.contains("the state topic lacks") && has_struck(Fault::Retention) {
            let generations = &mut world.state.generations;
            generations.current += 1;
            generations.oldest = generations.current;
            drop(world);
            self.kill_all();
        } else if message.contains("records were lost") && has_struck(Fault::Retention) {
            self.config.input.on_lost_offsets = OnLostOffsets::Continue;
        } else if !message.contains("will be read again")
            || (world.faults.is_gentle && !world.may_hold_half_a_delete())
        {
            world
                .oracle
                .fail(format!("exit: a run fails without such a cause: {message}"));
        }
    }
}
