// Preloaded into a daemon: a worker dies, or hangs, when it meets a line with the name that asks for it.
const { isMainThread } = require('node:worker_threads');

if (!isMainThread) {
  const { Interpreter } = require('../../dist/protocol/lines/interpreter.js');
  const { interpret } = Interpreter.prototype;
  Interpreter.prototype.interpret = function (line) {
    if (line.startsWith('sabotage.die')) throw new Error('a sabotaged worker dies');
    // Not an empty loop, which Node 24 compiles into one that nothing can stop.
    while (line.startsWith('sabotage.hang')) performance.now();
    return interpret.call(this, line);
  };
}
