// The app's entry point: loading it registers every function.
import './activities.ts';
import './batch.ts';
import './blob-events.ts';
import './http.ts';
import './job-events.ts';
import './requests.ts';
import './sweeper.ts';
