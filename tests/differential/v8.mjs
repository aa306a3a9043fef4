// Prints V8's transcript of the batch on stdin, in the form of transcript.c. Traps show without their cause.
import { readFileSync } from "node:fs";

const RUNS = 8;

function outcome(call) {
    try {
        return BigInt.asUintN(64, call()).toString(16);
    } catch (error) {
        if (error instanceof WebAssembly.RuntimeError) return "trap";
        if (error instanceof WebAssembly.Exception) return "exception";
        throw error;
    }
}

const batch = readFileSync(0);
for (let at = 0; at < batch.length; at += 8 + batch.readUInt32LE(at + 4)) {
    const module = new WebAssembly.Module(batch.subarray(at + 8, at + 8 + batch.readUInt32LE(at + 4)));
    const { run, state } = new WebAssembly.Instance(module, { tenure: { gc() {} }, harness: { settle() {} } }).exports;
    const words = [batch.readUInt32LE(at)];
    for (let i = 0; i < RUNS; i++) words.push(outcome(() => run(i)), outcome(state));
    console.log(words.join(","));
}
