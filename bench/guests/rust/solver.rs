// Stresses indexed vectors, small enums and branches that are hard to predict: a clause-learning SAT solver.
// Size: random formulas.

const VARIABLES: usize = 150;
const CLAUSES: usize = 639;

struct Lcg(u64);

impl Lcg {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % bound
    }
}

#[derive(Clone, Copy, PartialEq)]
struct Literal(usize);

impl Literal {
    fn new(variable: usize, negative: bool) -> Literal {
        Literal(variable * 2 + usize::from(negative))
    }

    fn variable(self) -> usize {
        self.0 / 2
    }

    fn is_negative(self) -> bool {
        self.0 % 2 == 1
    }

    fn negated(self) -> Literal {
        Literal(self.0 ^ 1)
    }
}

#[derive(Clone, Default)]
struct Variable {
    value: Option<bool>,
    last_value: bool,
    level: usize,
    reason: Option<usize>,
    activity: f64,
}

#[derive(Default)]
struct Solver {
    clauses: Vec<Vec<Literal>>,
    watchers: Vec<Vec<usize>>,
    variables: Vec<Variable>,
    trail: Vec<Literal>,
    decisions: Vec<usize>,
    propagated: usize,
    bump: f64,
    conflicts: u64,
}

impl Solver {
    fn new() -> Solver {
        let variables = vec![Variable::default(); VARIABLES];
        Solver { watchers: vec![Vec::new(); 2 * VARIABLES], variables, bump: 1.0, ..Solver::default() }
    }

    fn value(&self, literal: Literal) -> Option<bool> {
        self.variables[literal.variable()].value.map(|value| value != literal.is_negative())
    }

    fn add(&mut self, clause: Vec<Literal>) -> usize {
        for literal in &clause[..2] {
            self.watchers[literal.0].push(self.clauses.len());
        }
        self.clauses.push(clause);
        self.clauses.len() - 1
    }

    fn assign(&mut self, literal: Literal, reason: Option<usize>) {
        let variable = &mut self.variables[literal.variable()];
        variable.value = Some(!literal.is_negative());
        variable.level = self.decisions.len();
        variable.reason = reason;
        self.trail.push(literal);
    }

    /// Returns a clause that has become false, if there is one.
    fn propagate(&mut self) -> Option<usize> {
        let mut conflict = None;
        while conflict.is_none() && self.propagated < self.trail.len() {
            let failed = self.trail[self.propagated].negated();
            self.propagated += 1;
            let mut watching = std::mem::take(&mut self.watchers[failed.0]);
            watching.retain(|&id| {
                if self.clauses[id][0] == failed {
                    self.clauses[id].swap(0, 1);
                }
                let first = self.clauses[id][0];
                if conflict.is_some() || self.value(first) == Some(true) {
                    return true;
                }
                if let Some(at) = self.clauses[id][2..].iter().position(|&other| self.value(other) != Some(false)) {
                    self.clauses[id].swap(1, at + 2);
                    self.watchers[self.clauses[id][1].0].push(id);
                    return false;
                }
                match self.value(first) {
                    None => self.assign(first, Some(id)),
                    Some(_) => conflict = Some(id),
                }
                true
            });
            self.watchers[failed.0] = watching;
        }
        conflict
    }

    /// The clause at the first unique implication point, with its literals from the latest level down.
    fn analyze(&mut self, mut clause: usize) -> Vec<Literal> {
        let mut seen = vec![false; VARIABLES];
        let mut learnt = Vec::new();
        let mut open = 0;
        let mut trail = self.trail.iter().rev();
        loop {
            for &literal in &self.clauses[clause] {
                let variable = &mut self.variables[literal.variable()];
                if variable.level > 0 && !std::mem::replace(&mut seen[literal.variable()], true) {
                    variable.activity += self.bump;
                    if variable.level == self.decisions.len() {
                        open += 1;
                    } else {
                        learnt.push(literal);
                    }
                }
            }
            let latest = *trail.find(|literal| seen[literal.variable()]).unwrap();
            open -= 1;
            if open == 0 {
                learnt.push(latest.negated());
                learnt.sort_by_key(|literal| std::cmp::Reverse(self.variables[literal.variable()].level));
                return learnt;
            }
            clause = self.variables[latest.variable()].reason.unwrap();
        }
    }

    fn backtrack(&mut self, level: usize) {
        for literal in self.trail.drain(self.decisions[level]..) {
            let variable = &mut self.variables[literal.variable()];
            variable.last_value = variable.value.take().unwrap();
        }
        self.decisions.truncate(level);
        self.propagated = self.trail.len();
    }

    fn learn(&mut self, conflict: usize) {
        let learnt = self.analyze(conflict);
        let asserted = learnt[0];
        self.backtrack(learnt.get(1).map_or(0, |literal| self.variables[literal.variable()].level));
        let reason = (learnt.len() > 1).then(|| self.add(learnt));
        self.assign(asserted, reason);
        self.conflicts += 1;
        self.bump *= 1.05;
        if self.bump > 1e100 {
            self.variables.iter_mut().for_each(|variable| variable.activity *= 1e-100);
            self.bump *= 1e-100;
        }
    }

    fn solve(&mut self) -> bool {
        loop {
            match self.propagate() {
                Some(_) if self.decisions.is_empty() => return false,
                Some(conflict) => self.learn(conflict),
                None => {
                    let free = self.variables.iter().enumerate().filter(|(_, variable)| variable.value.is_none());
                    let choice = match free.max_by(|a, b| a.1.activity.total_cmp(&b.1.activity)) {
                        Some((number, variable)) => Literal::new(number, !variable.last_value),
                        None => return true,
                    };
                    self.decisions.push(self.trail.len());
                    self.assign(choice, None);
                }
            }
        }
    }
}

fn main() {
    let formulas: u32 = std::env::args().nth(1).and_then(|size| size.parse().ok()).expect("a size argument");
    let mut random = Lcg(43);
    let (mut satisfiable, mut conflicts) = (0, 0);
    for _ in 0..formulas {
        let mut solver = Solver::new();
        while solver.clauses.len() < CLAUSES {
            let [a, b, c] = [(); 3].map(|_| random.below(VARIABLES));
            if a != b && b != c && a != c {
                solver.add([a, b, c].iter().map(|&variable| Literal::new(variable, random.below(2) == 1)).collect());
            }
        }
        satisfiable += u32::from(solver.solve());
        conflicts += solver.conflicts;
    }
    println!("{} of {} satisfiable, after {} conflicts", satisfiable, formulas, conflicts);
}
