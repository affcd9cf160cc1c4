//! Finds which blocks dominate which, with Lengauer and Tarjan's algorithm.
//!
//! The simpler iterative algorithms take quadratic time on some graphs, and a user chooses the graph.

/// Marks the absence of a node.
const NONE: usize = usize::MAX;

/// The dominator tree of a graph whose entry is node 0.
pub(super) struct Dominators {
    /// For each reachable node, the range of preorder numbers that its subtree takes.
    subtrees: Vec<Option<std::ops::Range<usize>>>,
}

impl Dominators {
    /// The graph has at least one node.
    pub(super) fn new(successors: &[Vec<usize>], predecessors: &[Vec<usize>]) -> Self {
        // From here on a node goes by the order in which a depth-first search reaches it.
        let (mut numbers, mut nodes) = (vec![NONE; successors.len()], Vec::new());
        let (mut parents, mut stack) = (Vec::new(), vec![(0, NONE)]);
        while let Some((node, parent)) = stack.pop() {
            if numbers[node] == NONE {
                numbers[node] = nodes.len();
                stack.extend(successors[node].iter().map(|&next| (next, nodes.len())));
                nodes.push(node);
                parents.push(parent);
            }
        }
        let immediate = immediate_dominators(&parents, |number| {
            let numbered = predecessors[nodes[number]]
                .iter()
                .map(|&node| numbers[node]);
            numbered.filter(|&number| number != NONE)
        });

        let mut sizes = vec![1; nodes.len()];
        for number in (1..nodes.len()).rev() {
            sizes[immediate[number]] += sizes[number];
        }
        let mut subtrees = vec![None; successors.len()];
        let mut next_free = vec![0; nodes.len()];
        for (number, &node) in nodes.iter().enumerate() {
            let start = next_free[immediate[number]];
            next_free[immediate[number]] += sizes[number];
            next_free[number] = start + 1;
            subtrees[node] = Some(start..start + sizes[number]);
        }
        Self { subtrees }
    }

    pub(super) fn is_reachable(&self, node: usize) -> bool {
        self.subtrees[node].is_some()
    }

    /// Whether every path to `node` goes through `dominator`, as is so if there is no path at all.
    pub(super) fn dominates(&self, dominator: usize, node: usize) -> bool {
        match (&self.subtrees[dominator], &self.subtrees[node]) {
            (_, None) => true,
            (None, _) => false,
            (Some(outer), Some(inner)) => outer.contains(&inner.start),
        }
    }
}

/// `parents` is the depth-first tree. The root is given as its own dominator.
fn immediate_dominators<Nodes: Iterator<Item = usize>>(
    parents: &[usize],
    predecessors: impl Fn(usize) -> Nodes,
) -> Vec<usize> {
    let count = parents.len();
    let mut forest = Forest {
        semidominators: (0..count).collect(),
        ancestors: vec![NONE; count],
        least: (0..count).collect(),
    };
    let (mut immediate, mut buckets) = (vec![0; count], vec![Vec::new(); count]);
    for node in (1..count).rev() {
        for predecessor in predecessors(node) {
            let least = forest.least_on_path(predecessor);
            forest.semidominators[node] =
                forest.semidominators[node].min(forest.semidominators[least]);
        }
        buckets[forest.semidominators[node]].push(node);
        let parent = parents[node];
        forest.ancestors[node] = parent;
        for waiting in std::mem::take(&mut buckets[parent]) {
            let least = forest.least_on_path(waiting);
            let is_lower = forest.semidominators[least] < forest.semidominators[waiting];
            immediate[waiting] = if is_lower { least } else { parent };
        }
    }
    for node in 1..count {
        if immediate[node] != forest.semidominators[node] {
            immediate[node] = immediate[immediate[node]];
        }
    }
    immediate
}

/// The parts of the depth-first tree that have been processed.
struct Forest {
    semidominators: Vec<usize>,
    ancestors: Vec<usize>,
    least: Vec<usize>,
}

impl Forest {
    /// The node with the least semidominator between `node` and its root. Shortens that path.
    fn least_on_path(&mut self, node: usize) -> usize {
        let (mut path, mut at) = (Vec::new(), node);
        while self.ancestors[at] != NONE && self.ancestors[self.ancestors[at]] != NONE {
            path.push(at);
            at = self.ancestors[at];
        }
        for &at in path.iter().rev() {
            let above = self.ancestors[at];
            if self.semidominators[self.least[above]] < self.semidominators[self.least[at]] {
                self.least[at] = self.least[above];
            }
            self.ancestors[at] = self.ancestors[above];
        }
        self.least[node]
    }
}

#[cfg(test)]
mod tests {
    use super::Dominators;

    /// Whether `node` can be reached from the entry without passing `avoided`.
    fn is_reached(successors: &[Vec<usize>], avoided: usize, node: usize) -> bool {
        let (mut seen, mut stack) = (vec![false; successors.len()], vec![0]);
        while let Some(at) = stack.pop() {
            if at != avoided && !std::mem::replace(&mut seen[at], true) {
                stack.extend(&successors[at]);
            }
        }
        seen[node]
    }

    #[test]
    fn dominance_in_random_graphs_is_as_the_definition_says() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let count = random.usize(1..14);
            let (mut successors, mut predecessors) = (vec![vec![]; count], vec![vec![]; count]);
            for _ in 0..random.usize(..2 * count) {
                let (from, to) = (random.usize(..count), random.usize(..count));
                successors[from].push(to);
                predecessors[to].push(from);
            }
            let dominators = Dominators::new(&successors, &predecessors);
            for (a, b) in (0..count * count).map(|pair| (pair / count, pair % count)) {
                let expected = !is_reached(&successors, a, b);
                assert_eq!(
                    dominators.dominates(a, b),
                    expected,
                    "{a}, {b} in {successors:?}"
                );
            }
        }
    }
}
