import { app } from '@azure/functions';
import * as df from 'durable-functions';
import { runSweeper } from '../src/batches/sweeper.ts';
import { logTo, starterServicesOf } from './services.ts';

app.timer('sweeper', {
  schedule: '0 * * * * *',
  extraInputs: [df.input.durableClient()],
  async handler(_timer, context) {
    await runSweeper(starterServicesOf(context));
    logTo(context, { event: 'sweep.finished' });
  },
});
