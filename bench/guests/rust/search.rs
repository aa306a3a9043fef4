// Stresses the standard collections, strings and iterators: builds an inverted index and answers ranked queries.
// Size: batches of documents.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap};
use std::fmt::Write;

struct Lcg(u64);

impl Lcg {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % bound
    }

    fn skewed(&mut self, bound: usize) -> usize {
        let limit = self.below(bound) + 1;
        self.below(limit)
    }

    fn word(&mut self) -> String {
        (0..3 + self.below(7)).map(|_| (b'a' + self.below(26) as u8) as char).collect()
    }
}

struct Posting {
    document: u32,
    count: u32,
}

#[derive(Default)]
struct Index {
    terms: BTreeMap<String, Vec<Posting>>,
    lengths: Vec<u32>,
}

enum Query {
    Term(String),
    Prefix(String),
    Both(Box<Query>, Box<Query>),
    Either(Vec<Query>),
}

impl Index {
    fn add(&mut self, text: &str) {
        let mut counts: HashMap<String, u32> = HashMap::new();
        for word in text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
            *counts.entry(word.to_lowercase()).or_default() += 1;
        }
        let document = self.lengths.len() as u32;
        self.lengths.push(counts.values().sum());
        let mut sorted: Vec<_> = counts.into_iter().collect();
        sorted.sort();
        for (term, count) in sorted {
            self.terms.entry(term).or_default().push(Posting { document, count });
        }
    }

    fn score(&self, postings: &[Posting], scores: &mut HashMap<u32, u64>) {
        let rarity = (self.lengths.len() * 1000 / postings.len()) as u64;
        for posting in postings {
            let length = u64::from(self.lengths[posting.document as usize]);
            *scores.entry(posting.document).or_default() += rarity * u64::from(posting.count) / length;
        }
    }

    fn evaluate(&self, query: &Query) -> HashMap<u32, u64> {
        let mut scores = HashMap::new();
        match query {
            Query::Term(term) => self.terms.get(term).into_iter().for_each(|found| self.score(found, &mut scores)),
            Query::Prefix(prefix) => self
                .terms
                .range(prefix.clone()..)
                .take_while(|(term, _)| term.starts_with(prefix.as_str()))
                .for_each(|(_, found)| self.score(found, &mut scores)),
            Query::Both(left, right) => {
                let other = self.evaluate(right);
                scores.extend(self.evaluate(left).into_iter().filter_map(|(id, own)| Some((id, own + other.get(&id)?))));
            }
            Query::Either(options) => {
                for (id, score) in options.iter().flat_map(|option| self.evaluate(option)) {
                    *scores.entry(id).or_default() += score;
                }
            }
        }
        scores
    }

    fn best(&self, query: &Query) -> Vec<Reverse<(u64, u32)>> {
        let mut best = BinaryHeap::new();
        for (id, score) in self.evaluate(query) {
            best.push(Reverse((score, id)));
            if best.len() > 10 {
                best.pop();
            }
        }
        best.into_sorted_vec()
    }
}

fn query(random: &mut Lcg, words: &[String], depth: u32) -> Query {
    let word = &words[random.skewed(words.len())];
    match random.below(if depth == 0 { 2 } else { 4 }) {
        0 => Query::Term(word.clone()),
        1 => Query::Prefix(word[..2].to_string()),
        2 => Query::Both(Box::new(query(random, words, depth - 1)), Box::new(query(random, words, depth - 1))),
        _ => Query::Either((0..3).map(|_| query(random, words, depth - 1)).collect()),
    }
}

fn main() {
    let batches: u32 = std::env::args().nth(1).and_then(|size| size.parse().ok()).expect("a size argument");
    let mut random = Lcg(41);
    let words: Vec<String> = (0..5000).map(|_| random.word()).collect();
    let mut checksum = 17u64;
    for _ in 0..batches {
        let mut index = Index::default();
        for number in 0..500 {
            let mut text = format!("Report {}:", number);
            for _ in 0..20 + random.below(100) {
                let mark = if random.below(8) == 0 { "," } else { "" };
                write!(text, " {}{}", words[random.skewed(words.len())], mark).unwrap();
            }
            index.add(&text);
        }
        for _ in 0..500 {
            for Reverse((score, id)) in index.best(&query(&mut random, &words, 2)) {
                checksum = (checksum ^ score ^ u64::from(id) << 32).wrapping_mul(1099511628211);
            }
        }
    }
    println!("checksum {}", checksum);
}
