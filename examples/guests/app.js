// A web application on Hono, a framework that is written against the fetch API.
import { Hono } from "hono";
import { fire } from "hono/service-worker";

const app = new Hono();
app.get("/hello/:name", (c) => c.json({ hello: c.req.param("name") }));
app.post("/sum", async (c) => c.json({ sum: (await c.req.json()).reduce((a, b) => a + b, 0) }));
fire(app, { fetch: undefined });
