// Makes a day's payments, parses them back from text, and settles the accounts.
let seed = 1;
const random = (bound) => (seed = (seed * 48271) % 2147483647) % bound;

class Account {
  constructor(name) {
    this.name = name;
    this.balance = 0;
    this.history = [];
  }

  post(cents, memo) {
    this.balance += cents;
    if (this.history.push({ cents, memo }) > 40) this.history = this.history.slice(20);
  }
}

function payments(count) {
  return Array.from({ length: count }, (_, id) => ({
    id,
    from: `acct-${random(300)}`,
    to: `acct-${random(300)}`,
    cents: random(100000),
    memo: `invoice ${random(9000)}/${random(12) + 1}`,
  }));
}

function checksum(text) {
  let hash = 0;
  for (let i = 0; i < text.length; i++) hash = (Math.imul(hash, 31) + text.charCodeAt(i)) | 0;
  return hash;
}

export function run(size) {
  const accounts = new Map();
  const account = (name) => accounts.get(name) ?? accounts.set(name, new Account(name)).get(name);
  let hash = 0;
  for (let day = 0; day < size; day++) {
    for (const { from, to, cents, memo } of JSON.parse(JSON.stringify(payments(1000)))) {
      const [, month] = /\/(\d+)$/.exec(memo);
      account(from).post(-cents, month);
      account(to).post(cents, month);
    }
    const ranked = [...accounts.values()].sort((a, b) => b.balance - a.balance || (a.name < b.name ? -1 : 1));
    hash ^= checksum(ranked.map(({ name, balance }) => `${name}=${balance}`).join());
  }
  return `${accounts.size} accounts, checksum ${hash}`;
}
