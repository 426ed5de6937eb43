// The app's entry point: loading it registers every function.
import './activities.ts';
import './batch.ts';
import './sweeper.ts';
