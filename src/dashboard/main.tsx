import { type JSX, render } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { BatchList } from './batch-list.tsx';
import { BatchPage } from './batch-page.tsx';
import { KeyForm } from './key-form.tsx';
import { readPlace } from './place.ts';
import { Schedules } from './schedules.tsx';
import { forgetKey, hasKey, KEY_CHANGED } from './service.ts';

function App(): JSX.Element {
  const [{ batch, item }, setPlace] = useState(readPlace);
  useEffect(() => {
    for (const event of ['hashchange', KEY_CHANGED]) addEventListener(event, () => setPlace(readPlace()));
  }, []);
  useEffect(() => scrollTo(0, 0), [batch]);

  return (
    <>
      <header class="top">
        <a class="brand" href="#batches">
          <svg viewBox="0 0 16 16" aria-hidden="true">
            <path d="M0 1h10v4H0zM3 6h13v4H3zM6 11h7v4H6z" />
          </svg>
          amlherd
        </a>
        {hasKey() && batch && <a href="#batches">All batches</a>}
        {hasKey() && (
          <button type="button" class="quiet" onClick={forgetKey}>
            Forget key
          </button>
        )}
      </header>
      <main>{!hasKey() ? <KeyForm /> : batch ? <BatchPage key={batch} id={batch} item={item} /> : <Home />}</main>
    </>
  );
}

function Home(): JSX.Element {
  useEffect(() => {
    document.title = 'amlherd';
  }, []);
  return (
    <>
      <BatchList />
      <Schedules />
    </>
  );
}

render(<App />, document.body.appendChild(document.createElement('div')));
