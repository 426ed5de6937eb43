import { Cron } from 'croner';
import { DAY } from '../../core/base/time.ts';
import type { AppFunction } from './app.ts';
import type { Host } from './host.ts';

/** Fires the app's timer functions on their NCRONTAB schedules (seconds first, in UTC) until the host stops. */
export async function runTimers(host: Host): Promise<void> {
  await Promise.all(host.app.functions('timerTrigger').map((timer) => runTimer(host, timer)));
}

/** As in Azure, runs of one function never overlap, and a failed run is not tried again. */
async function runTimer(host: Host, { name, trigger }: AppFunction): Promise<void> {
  const { clock, stopped } = host;
  const schedule = new Cron(trigger.schedule ?? '', { utcOffset: 0 });
  const next = (): number => schedule.nextRun(new Date(clock.now()))?.getTime() ?? Number.POSITIVE_INFINITY;
  let dueAt = trigger.runOnStartup ? clock.now() : next();
  while (!stopped.aborted) {
    if (clock.now() >= dueAt) {
      await host.fire(name).catch((error) => host.log?.('error', `Function '${name}' failed: ${error}`));
      dueAt = next();
    }
    // The clock may have been set back.
    dueAt = Math.min(dueAt, next());
    await clock.sleep(Math.min(dueAt - clock.now(), DAY), stopped);
  }
}
