//! What rocprofv3's file names say. They are read from the right, since a prefix may hold underscores.

use wavetap_core::Gfx;

/// `<prefix>_<agent>_shader_engine_<engine>_<dispatch>.att`
#[derive(Debug, PartialEq, Eq)]
pub(super) struct TraceName<'a> {
    /// All before `_shader_engine_`.
    pub(super) owner: &'a str,
    pub(super) agent: Option<u64>,
    pub(super) engine: u32,
    pub(super) dispatch: u64,
}

impl<'a> TraceName<'a> {
    /// A name of another form is engine 0 of a dispatch of its own.
    pub(super) fn parse(stem: &'a str) -> Self {
        let standard = || {
            let (owner, numbers) = stem.rsplit_once("shader_engine_")?;
            let (owner, (engine, dispatch)) =
                (owner.trim_end_matches('_'), numbers.split_once('_')?);
            let agent = owner
                .rsplit_once('_')
                .and_then(|(_, agent)| agent.parse().ok());
            Some(Self {
                owner,
                agent,
                engine: engine.parse().ok()?,
                dispatch: dispatch.parse().ok()?,
            })
        };
        standard().unwrap_or(Self {
            owner: stem,
            agent: None,
            engine: 0,
            dispatch: 1,
        })
    }

    /// Whether the process whose code objects start with `prefix` wrote this trace.
    pub(super) fn is_from(&self, prefix: &str) -> bool {
        self.owner.strip_prefix(prefix).is_some_and(|rest| {
            rest.is_empty()
                || rest
                    .strip_prefix('_')
                    .is_some_and(|agent| agent.parse::<u64>().is_ok())
        })
    }

    /// The part of the name that all files of the process share.
    pub(super) fn prefix(&self) -> &'a str {
        self.owner
            .rsplit_once('_')
            .filter(|_| self.agent.is_some())
            .map_or(self.owner, |(prefix, _)| prefix)
    }
}

/// `<prefix>_<gfx>_code_object_id_<id>.out`
#[derive(Debug, PartialEq, Eq)]
pub(super) struct CodeName<'a> {
    pub(super) prefix: &'a str,
    pub(super) gfx: Option<Gfx>,
    pub(super) id: u64,
}

impl<'a> CodeName<'a> {
    pub(super) fn parse(stem: &'a str) -> Option<Self> {
        let (head, id) = stem.rsplit_once("code_object_id_")?;
        let head = head.trim_end_matches('_');
        let (prefix, gfx) = head.rsplit_once('_').unwrap_or(("", head));
        let gfx = gfx.parse().ok();
        Some(Self {
            prefix: if gfx.is_some() { prefix } else { head },
            gfx,
            id: id.parse().ok()?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prefix_may_hold_underscores_and_numbers() {
        let trace = TraceName::parse("my_run_2_26423_shader_engine_3_15");
        assert_eq!(
            trace,
            TraceName {
                owner: "my_run_2_26423",
                agent: Some(26423),
                engine: 3,
                dispatch: 15
            }
        );
        let code = CodeName::parse("my_run_2_gfx90a_code_object_id_4").unwrap();
        assert_eq!(
            code,
            CodeName {
                prefix: "my_run_2",
                gfx: Some(Gfx::new(9, 0, 10)),
                id: 4
            }
        );
        assert!(trace.is_from(code.prefix));
        assert!(!trace.is_from("my_run") && !trace.is_from("my_run_2_264"));
    }

    #[test]
    fn any_other_name_is_a_dispatch_of_its_own() {
        assert_eq!(
            TraceName::parse("gemm"),
            TraceName {
                owner: "gemm",
                agent: None,
                engine: 0,
                dispatch: 1
            }
        );
        assert_eq!(CodeName::parse("a"), None);
    }
}
