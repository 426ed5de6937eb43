/**
 * A lock that the kernel holds, so that it is free the moment its holder dies: no stale file, no process id, no
 * take-over to get wrong. Node has no `flock`, so on Linux and Windows the lock is a listening socket whose name is not
 * a file (containers with networks of their own do not share it). macOS and the BSDs lock a file as they open it.
 */

import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { constants, mkdir, open, realpath } from 'node:fs/promises';
import { connect, createServer } from 'node:net';
import { basename, dirname, join, resolve } from 'node:path';
import { codeOf } from './error-code.ts';

export interface Lock {
  release(): Promise<void>;
}

const BY_SOCKET = ['linux', 'android', 'win32'].includes(process.platform);
/** These flags are from BSD's fcntl.h. Node does not export them. */
const O_SHLOCK = 0x10;
const O_EXLOCK = 0x20;

/** Takes the lock, or gives undefined if someone has it, even this process. A lock does not keep its process alive. */
export async function tryLock(path: string): Promise<Lock | undefined> {
  try {
    return await (BY_SOCKET ? listenAt(path) : openLocked(path));
  } catch (error) {
    if (['EADDRINUSE', 'EAGAIN'].includes(codeOf(error))) return undefined;
    throw error;
  }
}

/** Whether some process has the lock. Asking creates no file. */
export async function isLocked(path: string): Promise<boolean> {
  try {
    if (BY_SOCKET) {
      const socket = connect(await socketName(path));
      await once(socket, 'connect').finally(() => socket.destroy());
      return true;
    }
    await (await open(path, constants.O_NONBLOCK | O_SHLOCK)).close();
    return false;
  } catch (error) {
    // EAGAIN also comes from the socket of a suspended holder, once callers have filled its backlog.
    if (codeOf(error) === 'EAGAIN') return true;
    if (['ECONNREFUSED', 'ECONNRESET', 'ENOENT'].includes(codeOf(error))) return false;
    throw error;
  }
}

async function listenAt(path: string): Promise<Lock> {
  const server = createServer((socket) => socket.destroy());
  await once(server.listen({ path: await socketName(path), exclusive: true }), 'listening');
  server.unref();
  return { release: () => new Promise((released) => server.close(() => released())) };
}

/**
 * The handles of our locks are kept here. Node closes a file whose handle is collected, which would free a lock that
 * its holder never meant to release.
 */
const held = new Set<object>();

async function openLocked(path: string): Promise<Lock> {
  await mkdir(dirname(path), { recursive: true });
  const handle = await open(path, constants.O_CREAT | constants.O_NONBLOCK | O_EXLOCK);
  held.add(handle);
  return { release: () => handle.close().finally(() => held.delete(handle)) };
}

async function socketName(path: string): Promise<string> {
  const name = `amlherd-${createHash('sha256')
    .update(await canonical(resolve(path)))
    .digest('hex')}`;
  // Versions of Node differ in whether they pad an abstract name to the 108 bytes of `sun_path`, so we fill them.
  return process.platform === 'win32' ? `\\\\.\\pipe\\${name}` : `\0${name}`.padEnd(108, '-');
}

/** One spelling for a path, through symbolic links, whether or not it exists yet. */
function canonical(path: string): Promise<string> {
  const parent = dirname(path);
  return realpath(path).catch(async () => (parent === path ? path : join(await canonical(parent), basename(path))));
}
