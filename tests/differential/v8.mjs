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

function instantiate(binary) {
    try {
        return new WebAssembly.Instance(new WebAssembly.Module(binary), { tenure: { gc() {} }, harness: { settle() {} } });
    } catch (error) {
        if (error instanceof WebAssembly.CompileError || error instanceof WebAssembly.RuntimeError) return null;
        throw error;
    }
}

function transcript(binary) {
    const exports = instantiate(binary)?.exports;
    if (!exports) return ["refused"];
    return Array.from({ length: RUNS }, (_, i) => [outcome(() => exports.run(i)), outcome(exports.state)]).flat();
}

const batch = readFileSync(0);
for (let at = 0; at < batch.length; at += 8 + batch.readUInt32LE(at + 4)) {
    const binary = batch.subarray(at + 8, at + 8 + batch.readUInt32LE(at + 4));
    console.log([batch.readUInt32LE(at), ...transcript(binary)].join(","));
}
