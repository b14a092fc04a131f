// Prints what Chrome DevTools' trace engine makes of a trace: each thread, and its tree of calls.
'use strict';
const { pathToFileURL } = require('node:url');

function print(node, depth) {
  console.log(`${'  '.repeat(depth)}${node.entry.name} ${Math.round(node.entry.dur * 1000)}`);
  for (const child of node.children) print(child, depth + 1);
}

async function main() {
  const engine = require.resolve('@paulirish/trace_engine/analyze-trace.mjs');
  const { analyzeTrace } = await import(pathToFileURL(engine));
  const { Meta, Renderer } = (await analyzeTrace(process.argv[2])).parsedTrace.data;

  for (const [pid, { threads }] of Renderer.processes) {
    for (const [tid, thread] of threads) {
      console.log(`${pid} ${Meta.processNames.get(pid).args.name}: ${tid} ${thread.name}`);
      for (const root of thread.tree.roots) print(root, 1);
    }
  }
}

main();
