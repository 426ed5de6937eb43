import { describe, expect, it } from 'vitest';
import { HOUR, MINUTE, SECOND } from '../../src/core/base/time.ts';
import { NO_FAULTS, parseFaults } from '../support/doubles/azure.ts';
import { callsOverSocket, commandJob, HISTORY, simulated } from './support.ts';

const outcome = (reply) =>
  reply.then(
    ({ status }) => status,
    (error) => error.code ?? error.name,
  );

describe('a fault profile', () => {
  it('is read from a command line', () => {
    expect(parseFaults('errors=20%, lost=0.1,lag=30s,throttle,page=5,outage=quota:10s-2m')).toEqual({
      errors: 0.2,
      lost: 0.1,
      lagMs: 30 * SECOND,
      throttle: true,
      pageSize: 5,
      outage: 'quota',
      outageFromMs: 10 * SECOND,
      outageUntilMs: 2 * MINUTE,
    });
  });

  it.each([
    ['eror=5%', 'Choose from errors,'],
    ['errors=20', 'from 0% to 100%'],
    ['errors', 'from 0% to 100%'],
    ['lag=30', 'Give a duration'],
    ['throttle=no', 'throttle alone'],
    ['outage=quota:2m-1m', 'when it lasts'],
    ['errors=60%,lost=60%', 'within 100%'],
  ])('refuses %s', (profile, remedy) => {
    expect(() => parseFaults(profile)).toThrow(
      expect.objectContaining({ code: 'bad_fault', remedy: expect.stringContaining(remedy) }),
    );
  });

  it('plays the same way for the same seed', async () => {
    const play = async (seed) => {
      const faults = parseFaults('errors=20%,lost=10%,hang=5%,slow=5%,late=5%,twice=5%,latency=1s,preempt=30%');
      const { send, clock, workspace } = simulated({ seed, faults });
      const outcomes = [];
      for (let n = 0; n < 100; n++)
        outcomes.push(await outcome(send('PUT', `jobs/j${n}`, commandJob(), { timeout: MINUTE })));
      await clock.advance(HOUR);
      return { outcomes, jobs: workspace.jobs() };
    };
    const first = await play(7);
    expect(first.outcomes).toEqual(expect.arrayContaining([201, 504, 'ECONNRESET', 'AbortError']));
    expect(await play(7)).toEqual(first);
    expect(await play(8)).not.toEqual(first);
  });
});

describe('one injected fault', () => {
  it.each([
    ['lost', 'ECONNRESET', 1],
    ['reset', 'ECONNRESET', 0],
    ['hang', 'AbortError', 1],
    ['swallow', 'AbortError', 0],
    [{ status: 500, afterEffect: true }, 500, 1],
    [{ status: 429 }, 429, 0],
  ])('%j gives %s and leaves %i job', async (fault, seen, created) => {
    const { send, workspace } = simulated();
    workspace.inject({ kind: 'job.put', fault });
    expect(await outcome(send('PUT', 'jobs/a', commandJob(), { timeout: MINUTE }))).toBe(seen);
    expect(workspace.jobs()).toHaveLength(created);
    expect((await send('PUT', 'jobs/b', commandJob())).status).toBe(201);
  });

  it('lands a PUT after its 504 and a 404', async () => {
    const { put, send, clock, workspace } = simulated();
    workspace.inject({ fault: 'late', delayMs: 20 * SECOND });
    expect([(await put('a')).status, (await send('GET', 'jobs/a')).status]).toEqual([504, 404]);
    await clock.advance(MINUTE);
    expect(workspace.job('a').createdAt).toBe(clock.now() - 40 * SECOND);
  });

  it('runs a deleted job again when its PUT lands twice, and tells the hooks', async () => {
    const seen = [];
    const hooks = { onCreate: () => seen.push('create'), onDelete: () => seen.push('delete') };
    const { put, send, clock, workspace } = simulated({ script: () => ({ phases: [] }), ...hooks });
    workspace.inject({ fault: 'twice' });
    await put('a');
    await send('DELETE', 'jobs/a');
    await clock.advance(MINUTE);
    expect([workspace.jobs().length, seen]).toEqual([2, ['create', 'delete', 'create']]);
  });

  it('resets a real connection', async () => {
    const { workspace } = simulated();
    const { endpoint, close } = await workspace.listen();
    const { put } = callsOverSocket({ endpoint, token: workspace.token });
    workspace.inject({ fault: 'lost' });
    await expect(put('a')).rejects.toMatchObject({ cause: { code: 'ECONNRESET' } });
    expect((await put('a')).status).toBe(200);
    await close();
  });
});

describe('throttling and outages', () => {
  it.each([
    [0, 200, 10],
    [0.5, 100, 5],
  ])("with a stranger's share of %d, allows %i writes and then %i a second", async (stranger, burst, perSecond) => {
    const { put, clock, workspace } = simulated({ faults: { throttle: true, stranger } });
    const fill = async () => {
      const reply = await put(`j${workspace.jobs().length}`);
      return reply.status === 429 ? reply.headers : fill();
    };
    expect(await fill()).toMatchObject({ 'retry-after': '1', 'x-ms-ratelimit-remaining-subscription-writes': '0' });
    await clock.advance(SECOND);
    await fill();
    expect([workspace.jobs().length, workspace.requests().throttled]).toEqual([burst + perSecond, 2]);
  });

  it.each([
    ['unauthorized', [401, 401]],
    ['forbidden', [403, 403]],
    ['unreachable', ['ECONNREFUSED', 'ECONNREFUSED']],
    ['quota', [400, 200]],
    ['history', [201, 503]],
  ])('plays the outage %s until it is lifted', async (outage, expected) => {
    const { put, send, workspace } = simulated();
    const probe = async (name) => [await outcome(put(name)), await outcome(send('GET', `${HISTORY}/runs/a/details`))];
    await put('a');
    workspace.setFaults({ outage });
    expect(await probe('b')).toEqual(expected);
    workspace.setFaults(NO_FAULTS);
    expect(await probe('c')).toEqual([201, 200]);
  });
});
