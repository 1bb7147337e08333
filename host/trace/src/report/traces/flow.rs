//! Finds the loops of the executed control flow.
//!
//! A loop is a set of instructions that can all reach each other. Its header is the one at which it was entered most,
//! and its inner loops are those that remain without the ways back to the header.

use super::dispatch::{DispatchAnalysis, TracedInstruction};
use wavetap_core::isa::Class;
use wavetap_core::sqtt::Pc;

/// Loops nested deeper than this are counted with the one around them.
const MAX_DEPTH: u32 = 32;
/// The most bytes of hints, which leave no token, between neighbours.
const SILENT_BYTES: u64 = 256;

/// A loop. Lines are indices into the analysis's.
#[derive(Debug)]
pub(in crate::report) struct FlowLoop {
    pub members: Vec<u32>,
    pub header: u32,
    /// The backward branches that are its own, the closing one first.
    pub back_edges: Vec<u32>,
    pub entries: u64,
    pub parent: Option<usize>,
    pub depth: u32,
}

#[derive(Debug)]
pub(in crate::report) struct Flow {
    /// Outer loops come before their inner ones.
    pub loops: Vec<FlowLoop>,
    /// The innermost loop around each line.
    pub innermost: Vec<Option<usize>>,
    pub edges: Edges,
}

/// The lines to which waves went from each line, and how often.
pub(in crate::report) type Edges = Vec<Vec<(u32, u64)>>;

fn is_call(line: &TracedInstruction) -> bool {
    ["s_swap", "s_call"]
        .iter()
        .any(|start| line.instruction.mnemonic().starts_with(start))
}

/// A call leads to the instruction after it, so that a function with two callers does not close a loop.
fn edges(analysis: &DispatchAnalysis) -> Edges {
    let lines = &analysis.lines;
    let order: Vec<u32> = analysis.places.values().copied().collect();
    let mut following = vec![None; lines.len()];
    let mut is_return_point = vec![false; lines.len()];
    for pair in order.windows(2) {
        let line = &lines[pair[0] as usize];
        let next = &lines[pair[1] as usize];
        if line.at.code_object == next.at.code_object
            && next.at.address - line.at.address <= SILENT_BYTES
        {
            following[pair[0] as usize] = Some(pair[1]);
            is_return_point[pair[1] as usize] = is_call(line);
        }
    }
    let successors = |(line, following): (&TracedInstruction, Option<u32>)| {
        let seen = line
            .sums
            .extra
            .iter()
            .flat_map(|extra| &extra.successors.0)
            .copied()
            .filter(|(to, _)| *to != 0);
        match &line.instruction {
            branch if branch.class() == Class::Branch => seen.collect(),
            jump if jump.is_indirect_jump() && !is_call(line) => seen
                .filter(|(to, _)| !is_return_point[*to as usize])
                .collect(),
            end if end.is_program_end() => Vec::new(),
            _ => Vec::from_iter(following.map(|next| (next, line.sums.hits))),
        }
    };
    lines.iter().zip(following).map(successors).collect()
}

/// Tarjan's search for strongly connected sets, without recursion.
struct Search<'a> {
    edges: &'a Edges,
    /// The state of each line: 0 until it is found, then the order in which it was, and `DONE` once it is in a set or
    /// out of bounds.
    order: Vec<u32>,
    lowest: Vec<u32>,
}

const DONE: u32 = u32::MAX;

impl Search<'_> {
    /// The sets among `lines` that hold a cycle.
    fn connected_sets(&mut self, lines: impl Iterator<Item = u32> + Clone) -> Vec<Vec<u32>> {
        for line in lines.clone() {
            self.order[line as usize] = 0;
        }
        let mut sets = Vec::new();
        let mut open = Vec::new();
        let mut path = Vec::new();
        let mut count = 0;
        for root in lines {
            if self.order[root as usize] == 0 {
                path.push((root as usize, 0, open.len()));
            }
            while let Some((line, edge, start)) = path.pop() {
                if edge == 0 {
                    count += 1;
                    self.order[line] = count;
                    self.lowest[line] = count;
                    open.push(line as u32);
                }
                if let Some(&(to, _)) = self.edges[line].get(edge) {
                    path.push((line, edge + 1, start));
                    match self.order[to as usize] {
                        0 => path.push((to as usize, 0, open.len())),
                        order => self.lowest[line] = self.lowest[line].min(order),
                    }
                } else if self.lowest[line] < self.order[line]
                    && let Some(&(parent, ..)) = path.last()
                {
                    self.lowest[parent] = self.lowest[parent].min(self.lowest[line]);
                } else {
                    for member in open[start..].iter() {
                        self.order[*member as usize] = DONE;
                    }
                    if open.len() > start + 1
                        || self.edges[line].iter().any(|(to, _)| *to as usize == line)
                    {
                        sets.push(open[start..].to_vec());
                    }
                    open.truncate(start);
                }
            }
        }
        sets
    }
}

impl Flow {
    pub(in crate::report) fn of(analysis: &DispatchAnalysis) -> Self {
        let places = Vec::from_iter(analysis.lines.iter().map(|line| line.at));
        let visits = Vec::from_iter(analysis.lines.iter().map(|line| line.sums.hits));
        Self::of_graph(&places, &visits, edges(analysis))
    }

    /// The loops of the `lines` at these addresses, each reached `visits` times. The first line is in none.
    pub(in crate::report) fn of_graph(lines: &[Pc], visits: &[u64], edges: Edges) -> Self {
        let mut search = Search {
            edges: &edges,
            order: vec![DONE; lines.len()],
            lowest: vec![0; lines.len()],
        };
        let mut flow = Self {
            loops: Vec::new(),
            innermost: vec![None; lines.len()],
            edges: Edges::new(),
        };
        let mut pending: Vec<_> = search
            .connected_sets(1..lines.len() as u32)
            .into_iter()
            .map(|set| (set, None, 0))
            .collect();
        let mut from_outside = vec![0; lines.len()];
        while let Some((members, parent, depth)) = pending.pop() {
            let number = Some(flow.loops.len());
            for &member in &members {
                flow.innermost[member as usize] = number;
                from_outside[member as usize] = visits[member as usize];
            }
            for &(to, count) in members.iter().flat_map(|member| &edges[*member as usize]) {
                from_outside[to as usize] = from_outside[to as usize].saturating_sub(count);
            }
            let entered = |line: &u32| {
                (
                    from_outside[*line as usize],
                    std::cmp::Reverse(lines[*line as usize]),
                )
            };
            let header = members.iter().copied().max_by_key(entered).unwrap_or(0);
            let entries = members.iter().map(|line| entered(line).0).sum();
            if depth + 1 < MAX_DEPTH {
                let inner =
                    search.connected_sets(members.iter().copied().filter(|line| *line != header));
                pending.extend(inner.into_iter().map(|set| (set, number, depth + 1)));
            }
            flow.loops.push(FlowLoop {
                members,
                header,
                back_edges: Vec::new(),
                entries,
                parent,
                depth,
            });
        }
        for number in 0..flow.loops.len() {
            flow.loops[number].back_edges = flow.back_edges(number, lines, &edges);
        }
        flow.edges = edges;
        flow
    }

    /// The backward branches to the header or, in a loop that is entered in its middle, the one most taken.
    fn back_edges(&self, number: usize, lines: &[Pc], edges: &Edges) -> Vec<u32> {
        let flow_loop = &self.loops[number];
        let at = |line: u32| lines[line as usize];
        let all = flow_loop.members.iter().flat_map(|&from| {
            edges[from as usize]
                .iter()
                .map(move |&(to, count)| (from, to, count))
        });
        let backward: Vec<_> = all
            .filter(|&(from, to, _)| at(to) <= at(from) && self.holds(number, to))
            .collect();
        let mut closing: Vec<_> = backward
            .iter()
            .filter(|(_, to, _)| *to == flow_loop.header)
            .map(|(from, ..)| *from)
            .collect();
        closing.sort_by_key(|line| std::cmp::Reverse(at(*line)));
        let is_own = |line: u32| self.innermost[line as usize] == Some(number);
        let most_taken = backward
            .iter()
            .max_by_key(|&&(from, to, count)| (is_own(from) || is_own(to), count, at(from)));
        if closing.is_empty() {
            vec![most_taken.map_or(flow_loop.header, |(from, ..)| *from)]
        } else {
            closing
        }
    }

    /// Whether `line` is in the loop `number`, or in one within it.
    pub(in crate::report) fn holds(&self, number: usize, line: u32) -> bool {
        std::iter::successors(self.innermost[line as usize], |inner| {
            self.loops[*inner].parent
        })
        .any(|around| around == number)
    }
}
