// Preloaded into a daemon: a worker dies, or hangs, when it meets a line with the name that asks for it.
const { isMainThread } = require('node:worker_threads');

if (!isMainThread) {
  const { Interpreter } = require('../../dist/protocol/lines/interpreter.js');
  const { interpret } = Interpreter.prototype;
  Interpreter.prototype.interpret = function (line) {
    if (line.startsWith('sabotage.die')) throw new Error('a sabotaged worker dies');
    while (line.startsWith('sabotage.hang'));
    return interpret.call(this, line);
  };
}
