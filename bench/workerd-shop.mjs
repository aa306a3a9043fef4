// Shop.kt as a Durable Object: /NAME/counter and /NAME/cart. It keeps its state in memory too, and writes one row for
// each update. The output gate holds the reply until that is on disk.
import { DurableObject } from 'cloudflare:workers';

export class Shop extends DurableObject {
  state = this.ctx.storage.kv.get('state') ?? { updates: 0, lines: new Map() };

  counter() {
    return ++this.state.updates;
  }

  cart() {
    const { lines } = this.state;
    const updates = ++this.state.updates;
    if (updates % 50 === 0) lines.clear();
    const product = (updates * 7) % 20;
    if (!lines.has(product)) lines.set(product, { name: `product ${product}`, cents: 199 + 100 * product, quantity: 0 });
    lines.get(product).quantity++;
    let total = 0;
    for (const line of lines.values()) total += line.cents * line.quantity;
    return total;
  }

  fetch(request) {
    const result = request.url.endsWith('/cart') ? this.cart() : this.counter();
    this.ctx.storage.kv.put('state', this.state);
    return new Response(String(result));
  }
}

export default {
  fetch: (request, env) => env.shops.getByName(request.url.split('/')[3]).fetch(request.url),
};
