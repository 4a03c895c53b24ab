//! Certificate rotation, as a state machine over facts about certificates.
//!
//! ```text
//! settled --CA half spent--> publishing --every caBundle has it--> overlapping --time--> settled
//! ```
//!
//! The Secret holds the state, so any replica can take the next step, and one that dies between
//! steps leaves nothing half done. Each replica decides alone when to serve a new certificate:
//! see [`Switch`].

use jiff::{SignedDuration, Timestamp};

#[derive(Clone, Copy, Debug)]
pub struct Lifetimes {
    pub leaf: SignedDuration,
    pub authority: SignedDuration,
}

impl Lifetimes {
    /// How long a new CA is published before it is relied on, so that every API server has it.
    fn settle(self) -> SignedDuration {
        (self.leaf / 6).min(SignedDuration::from_secs(30))
    }

    /// How long an old CA stays published beside the new one, so that every replica has switched.
    fn overlap(self) -> SignedDuration {
        (self.authority / 3).min(SignedDuration::from_hours(1))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Validity {
    pub issued: Timestamp,
    pub expires: Timestamp,
}

impl Validity {
    /// Half way, which leaves as long again to get over an outage. It follows from the
    /// certificate alone, so replicas with different settings agree.
    fn renewal(self) -> Timestamp {
        later(self.issued, self.expires.duration_since(self.issued) / 2)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Phase {
    Settled,
    /// A new CA is in the Secret, and perhaps not yet in every `caBundle`.
    Publishing,
    Overlapping {
        until: Timestamp,
    },
}

/// What the Secret holds, and how that compares with the webhook configurations.
#[derive(Clone, Copy, Debug)]
pub struct State {
    pub authority: Validity,
    pub leaf: Validity,
    pub phase: Phase,
    /// Whether the leaf has every name that an API server dials.
    pub leaf_has_names: bool,
    /// Whether every `caBundle` holds just the Secret's CAs.
    pub published: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    /// Make a CA and a leaf. The CAs that are trusted now stay so for the time being.
    NewAuthority,
    NewLeaf,
    Publish,
    Overlap {
        until: Timestamp,
    },
    DropOld,
    Wait {
        until: Timestamp,
    },
}

impl Step {
    pub fn name(self) -> &'static str {
        match self {
            Self::NewAuthority => "new-ca",
            Self::NewLeaf => "new-certificate",
            Self::Publish => "publish",
            Self::Overlap { .. } => "overlap",
            Self::DropOld => "drop-old-ca",
            Self::Wait { .. } => "wait",
        }
    }
}

/// `state` is `None` where the Secret is missing or unusable.
pub fn next(state: Option<State>, lifetimes: Lifetimes, now: Timestamp) -> Step {
    let Some(state) = state.filter(|state| now < state.authority.renewal()) else {
        return Step::NewAuthority;
    };
    if now >= state.leaf.renewal() || !state.leaf_has_names {
        return Step::NewLeaf;
    }
    let renewal = state.leaf.renewal().min(state.authority.renewal());
    match state.phase {
        _ if !state.published => Step::Publish,
        Phase::Publishing => Step::Overlap { until: later(now, lifetimes.overlap()) },
        Phase::Overlapping { until } if now >= until => Step::DropOld,
        Phase::Overlapping { until } => Step::Wait { until: until.min(renewal) },
        Phase::Settled => Step::Wait { until: renewal },
    }
}

/// One replica's view of the Secret's leaf.
#[derive(Clone, Copy, Debug)]
pub struct Switch {
    /// Since when this replica has seen its CA in every `caBundle`.
    pub trusted_since: Option<Timestamp>,
    /// When the leaf that it serves expires, if that one is still trusted.
    pub serving_until: Option<Timestamp>,
}

impl Switch {
    /// When to start serving the Secret's leaf; `None` is not yet.
    pub fn due(self, lifetimes: Lifetimes, now: Timestamp) -> Option<Timestamp> {
        let Some(expiry) = self.serving_until.filter(|expiry| now < *expiry) else {
            return Some(now);
        };
        Some(later(self.trusted_since?, lifetimes.settle()).min(expiry))
    }
}

pub fn later(time: Timestamp, by: SignedDuration) -> Timestamp {
    time.checked_add(by).unwrap_or(Timestamp::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIFETIMES: Lifetimes = Lifetimes {
        leaf: SignedDuration::from_secs(60),
        authority: SignedDuration::from_secs(300),
    };

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    fn validity(issued: i64, life: i64) -> Validity {
        Validity { issued: at(issued), expires: at(issued + life) }
    }

    /// Takes every step that is due, second by second.
    fn run(seconds: i64) -> Vec<(i64, Step)> {
        let (mut state, mut steps) = (None::<State>, Vec::new());
        for now in 0..seconds {
            loop {
                let step = next(state, LIFETIMES, at(now));
                let leaf = validity(now, 60);
                state = Some(match (step, state) {
                    (Step::Wait { .. }, _) => break,
                    (Step::NewLeaf, Some(old)) => State { leaf, ..old },
                    (Step::Publish, Some(old)) => State { published: true, ..old },
                    (Step::Overlap { until }, Some(old)) => {
                        State { phase: Phase::Overlapping { until }, ..old }
                    }
                    (Step::DropOld, Some(old)) => {
                        State { phase: Phase::Settled, published: false, ..old }
                    }
                    _ => State {
                        authority: validity(now, 300),
                        leaf,
                        phase: state.map_or(Phase::Settled, |_| Phase::Publishing),
                        leaf_has_names: true,
                        published: false,
                    },
                });
                steps.push((now, step));
            }
        }
        steps
    }

    #[test]
    fn publishes_both_then_waits_then_drops_the_old() {
        let mut steps = run(260);
        assert_eq!(steps.iter().filter(|(_, step)| *step == Step::NewLeaf).count(), 7);
        steps.retain(|(_, step)| *step != Step::NewLeaf);
        let expected = [
            (0, Step::NewAuthority),
            (0, Step::Publish),
            (150, Step::NewAuthority),
            (150, Step::Publish),
            (150, Step::Overlap { until: at(250) }),
            (250, Step::DropOld),
            (250, Step::Publish),
        ];
        assert_eq!(steps, expected);
    }

    #[test]
    fn the_overlap_starts_only_once_the_new_authority_is_published() {
        let state = State {
            authority: validity(0, 300),
            leaf: validity(120, 60),
            phase: Phase::Publishing,
            leaf_has_names: true,
            published: false,
        };
        assert_eq!(next(Some(state), LIFETIMES, at(140)), Step::Publish);
    }

    #[test]
    fn a_replica_keeps_a_good_leaf_until_the_new_one_has_been_trusted_a_while() {
        let due = |trusted_since: Option<i64>, serving_until: Option<i64>| {
            let switch = Switch {
                trusted_since: trusted_since.map(at),
                serving_until: serving_until.map(at),
            };
            switch.due(LIFETIMES, at(100)).map(Timestamp::as_second)
        };
        assert_eq!(due(None, Some(130)), None);
        assert_eq!(due(Some(98), Some(130)), Some(108));
        assert_eq!(due(Some(98), Some(103)), Some(103));
        assert_eq!(due(None, None), Some(100), "anything beats a leaf that nobody trusts");
        assert_eq!(due(None, Some(99)), Some(100), "or one that has expired");
    }
}
