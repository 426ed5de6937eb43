// Fails any connection that would leave this machine. Every test loads it, and so does every Node process a test starts.
const { Socket } = require('node:net');

const isLoopback = (host) => /^(localhost|127(\.\d+){3}|::1)$/.test(host);

/** Wraps a `connect` method so that it throws, before any lookup or packet, unless the host is loopback. */
function guarded(connect) {
  return function (...args) {
    const [first, second] = args.flat();
    const host = typeof first === 'object' ? first.host : second;
    if (typeof host === 'string' && !isLoopback(host)) {
      process.exitCode = 1;
      process.emit('amlherd:escape', host);
      throw new Error(`Tests may connect to loopback only, not to ${host}`);
    }
    return connect.apply(this, args);
  };
}

Socket.prototype.connect = guarded(Socket.prototype.connect);

module.exports = { guarded };
