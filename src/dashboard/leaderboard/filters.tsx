import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { parseCondition } from '../../core/base/condition.ts';
import { ITEM_STATES } from '../../core/state/item.ts';
import type { Overview } from '../../core/views/overview/overview.ts';
import { go, linkWith, type Place, place } from '../place.ts';
import { figure } from '../words.ts';

const termsNow = (): string[] => place.get().where?.split('\n') ?? [];
const withTerms = (terms: string[]): Place => ({ where: [...new Set(terms)].join('\n'), offset: undefined });

export const linkAdding = (term: string): string => linkWith(withTerms([...termsNow(), term]));

/** `lr=0.1, loss<0.3` is two conditions, but `name=Mary Ann` is one. */
function termsIn(text: string): string[] {
  const parts = text.split(/[,\s]+(?:and\s+)?(?=[\w./-]+\s*(?:!=|[=<>]))/);
  return parts.every((part) => typeof parseCondition(part) !== 'string') ? parts : [text];
}

interface FiltersProps {
  overview: Overview;
  by: string | undefined;
  params: string[];
}

export function Filters({ overview: { summary, failures }, by, params }: FiltersProps): JSX.Element {
  const { state = '', failure } = place.use();
  const [typed, setTyped] = useState('');
  const add = (event: Event): void => {
    event.preventDefault();
    if (typed.trim()) go(withTerms([...termsNow(), ...termsIn(typed.trim())]));
    setTyped('');
  };
  const examples = [params[0] && `${params[0]}=…`, summary.metric && `${summary.metric.name}<…`, 'cause=…'];
  const chips = termsNow().map((term) => ({
    label: term,
    link: linkWith(withTerms(termsNow().filter((each) => each !== term))),
  }));
  if (failure) {
    const label = failures.shown.find(({ kind }) => kind === failure)?.message ?? failure;
    chips.push({ label, link: linkWith({ failure: undefined, offset: undefined }) });
  }
  return (
    <search>
      <form class="filters" onSubmit={add}>
        <input
          type="search"
          aria-label="Filter the items"
          placeholder={`Filter: ${examples.filter(Boolean).join(', ')}, a number or a word, then Enter`}
          autocapitalize="off"
          value={typed}
          onInput={({ currentTarget }) => setTyped(currentTarget.value)}
        />
        <select
          aria-label="State of the items shown"
          value={state}
          onChange={({ currentTarget }) => go({ state: currentTarget.value, offset: undefined })}
        >
          <option value="">any state</option>
          {ITEM_STATES.filter((each) => summary.counts[each] > 0 || each === state).map((each) => (
            <option key={each} value={each}>
              {each} ({figure(summary.counts[each])})
            </option>
          ))}
        </select>
        {by && (
          <select
            aria-label="What a row is"
            value={by}
            onChange={({ currentTarget }) => go({ by: currentTarget.value, offset: undefined })}
          >
            <option value="configuration">by configuration</option>
            <option value="item">by item</option>
          </select>
        )}
      </form>
      <div class="chips">
        {chips.map(({ label, link }) => (
          <a key={label} class="code" href={link} aria-label={`Remove the filter ${label}`}>
            {label}
          </a>
        ))}
      </div>
    </search>
  );
}
