import { app } from '@azure/functions';
import * as df from 'durable-functions';
import { sweep } from '../src/batches/sweep.ts';
import { starterServicesOf } from './services.ts';

app.timer('sweeper', {
  schedule: '0 * * * * *',
  extraInputs: [df.input.durableClient()],
  handler: (_timer, context) => sweep(starterServicesOf(context)),
});
