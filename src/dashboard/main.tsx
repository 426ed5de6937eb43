import { type JSX, render } from 'preact';
import { useEffect } from 'preact/hooks';
import { BatchPage } from './batch/batch-page.tsx';
import { Home } from './home/home.tsx';
import { KeyForm } from './key-form.tsx';
import { News } from './news.tsx';
import { place, readPlace } from './place.ts';
import { access, forgetKey } from './service.ts';

function App(): JSX.Element {
  const { batch } = place.use();
  const { key, refusal } = access.use();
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
        {key && batch && <a href="#batches">All batches</a>}
        {key && (
          <button type="button" class="quiet" onClick={() => forgetKey()}>
            Forget key
          </button>
        )}
      </header>
      <div class="overlay">
        <News />
      </div>
      <main>{!key ? <KeyForm refusal={refusal} /> : batch ? <BatchPage key={batch} id={batch} /> : <Home />}</main>
    </>
  );
}

readPlace();
addEventListener('hashchange', readPlace);
render(<App />, document.body.appendChild(document.createElement('div')));
