import type { JSX } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { AttemptView, ItemView } from '../../core/views/types.ts';
import { pathOf } from '../service.ts';
import { useLive } from '../use-live.ts';
import { LATE, Log } from './log.tsx';

interface Choice {
  step?: string | undefined;
  rank?: number | undefined;
}

interface Choices {
  steps: string[];
  ranks: number[];
  failed: Choice;
}

interface LogsProps {
  batch: string;
  item: ItemView;
  attempt: AttemptView;
  number: number;
}

/** An attempt's logs. It opens on the step and rank that failed, but never takes away a log that is being read. */
export function Logs({ batch, item: { stage, item }, attempt, number }: LogsProps): JSX.Element {
  const of = ['batches', batch, 'items', item];
  const [hadFailed] = useState(attempt.status === 'Failed');
  const [chosen, setChosen] = useState<Choice>();
  const blamed = useRef<Choice | undefined>(undefined);
  const hasEnded = attempt.endedAt !== undefined;
  const live = useLive<Choices>(pathOf([...of, 'logs'], { stage, attempt: number, step: chosen?.step }), true, {
    ifLate: LATE,
  });
  const { steps = [], ranks = [], failed = {} } = live.value ?? {};
  // The first answer settles it. Until then, a failed job's log would be a guess.
  if (hadFailed && live.value) blamed.current ??= failed;
  if (hadFailed && !blamed.current && !live.trouble) return <pre class="log muted">{attempt.log ?? '…'}</pre>;

  const { step, rank } = chosen ?? blamed.current ?? {};
  const path = pathOf([...of, 'log'], { stage, attempt: number, step, rank, reason: hadFailed || undefined });
  const marked = (label: string, isFailed: boolean): string => (isFailed ? `${label} (failed)` : label);
  const name = [attempt.job, step?.replaceAll('/', '-'), rank].filter((part) => part !== undefined).join('-');
  const isBlamed = step === failed.step && rank === failed.rank;
  return (
    <Log key={path} path={path} fileName={`${name}.txt`} hasEnded={hasEnded} kept={isBlamed ? attempt.log : undefined}>
      {steps.length > 0 && (
        <select
          aria-label="Step"
          value={step ?? ''}
          onChange={({ currentTarget }) => setChosen({ step: currentTarget.value || undefined })}
        >
          {step === undefined && <option value="">the pipeline</option>}
          {steps.map((each) => (
            <option key={each} value={each}>
              {marked(each, each === failed.step)}
            </option>
          ))}
        </select>
      )}
      {ranks.length > 1 && (step !== undefined || steps.length === 0) && (
        <select
          aria-label="Rank"
          value={rank ?? ((hadFailed && failed.rank) || ranks[0])}
          onChange={({ currentTarget }) => setChosen({ step, rank: Number(currentTarget.value) })}
        >
          {ranks.map((each) => (
            <option key={each} value={each}>
              {marked(`rank ${each}`, each === failed.rank)}
            </option>
          ))}
        </select>
      )}
    </Log>
  );
}
