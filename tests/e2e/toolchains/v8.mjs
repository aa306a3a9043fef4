// Runs a WASI preview 1 command on V8.
//
//   usage: node v8.mjs MODULE '{"GUEST": "HOST"}' ARG...
import { readFileSync } from "node:fs";
import { WASI } from "node:wasi";

const [module, folders, ...args] = process.argv.slice(2);
const wasi = new WASI({ version: "preview1", args: [module, ...args], preopens: JSON.parse(folders) });
const { instance } = await WebAssembly.instantiate(readFileSync(module), wasi.getImportObject());
// Node refuses a command that could also be a reactor.
const { _initialize, ...exports } = instance.exports;
process.exitCode = wasi.start({ exports });
