import { textsIn } from '../../core/base/objects.ts';
import type { Batch } from '../../core/batch/batch.ts';
import { hasNodes } from '../../core/job/cluster/cluster.ts';
import { asDistributed, ROLES } from '../../core/job/cluster/document.ts';
import { FRAMEWORKS } from '../../core/job/cluster/frameworks/index.ts';
import type { ClusterJob } from '../../core/job/job.ts';
import { isArgument } from '../../core/job/params.ts';
import { type Mistake, type Path, quote, wrong } from '../document/places.ts';

const CLUSTER = ['spec', 'cluster', 'spec'];
const RUNTIME = ['spec', 'runtime', 'spec'];

/** What makes a cluster file wrong, though each field is right. Paths start from the job. */
export function* clusterMistakes(job: ClusterJob): Generator<Mistake> {
  yield* imageMistakes(job);
  const { type, spec } = asDistributed(job.spec).runtime;
  const stray = (['uri', 'branch', 'commit', 'gitSecretId'] as const).find((key) => spec[key] !== undefined);
  if (!type && stray) {
    const message = `${quote(stray)} has no effect without the runtime's "type".`;
    yield wrong([...RUNTIME, stray], message, 'Add "type: git" to "runtime", beside its "spec".');
  }
  if (type && !spec.uri) yield missing(RUNTIME, 'The code has no "uri".', 'Add it, or remove the runtime\'s "type".');
  if (type === 'git' && job.code) {
    yield wrong(['code'], 'This cluster already gets its code from git.', 'Remove "code", or the git settings.');
  }
  for (const { text, path } of textsIn(job.spec, ['spec'])) {
    if (isArgument(path) || !/\$\{\{\s*(inputs|outputs)\./.test(text)) continue;
    const message = 'Azure places inputs and outputs only in the entry script and its arguments.';
    yield wrong(path, message, 'Pass it in "args", or write ${{params.NAME}} for a parameter.');
  }
}

function* imageMistakes({ spec, environment }: ClusterJob): Generator<Mistake> {
  const cluster = asDistributed(spec).cluster.spec;
  const roles = ROLES.filter((role) => hasNodes(cluster[role]));
  const named = roles.find((role) => cluster[role]?.image !== undefined);
  if (!environment && !cluster.image && !named && !('Framework' in spec)) yield noImage(CLUSTER);
  const imageOf = (role: (typeof ROLES)[number]): string | undefined =>
    cluster[role]?.image ?? cluster.image ?? (named && cluster[named]?.image);
  const odd = roles.find((role) => imageOf(role) !== imageOf('main'));
  if (!odd) return;
  yield wrong(
    [...CLUSTER, cluster[odd]?.image ? odd : 'main', 'image'],
    `main and ${odd} have different images, and all nodes of an Azure ML job run the same one.`,
    'Name one image for the cluster. A script can tell its role from OCI__MODE.',
  );
}

/** What is right in a cluster file, but cannot be done outside Oracle's cloud. `plan` shows such a file all the same. */
export function* unrunnableMistakes({ jobs }: Batch): Generator<Mistake> {
  for (const [index, job] of jobs.entries()) {
    if (job.type !== 'cluster') continue;
    const { cluster, runtime } = asDistributed(job.spec);
    const refuse = (path: Path, message: string, remedy: string): Mistake => ({
      path: ['jobs', index, ...path],
      code: 'not_on_azure',
      message,
      remedy,
    });
    // The older form was defined without an image, so a file in that form that lacks one is not wrong.
    if ('Framework' in job.spec && !job.environment && !cluster.spec.image) {
      yield noImage(['jobs', index, 'spec', 'Framework', 'spec']);
    }
    const fromOci = (['uri', 'entryPoint'] as const).find((key) => /^oci:/i.test(runtime.spec[key] ?? ''));
    if (fromOci || runtime.type === 'remote') {
      yield refuse(
        'Framework' in job.spec ? ['spec', 'Runtime', 'spec', 'entrypoint'] : [...RUNTIME, fromOci ?? 'uri'],
        'Azure ML nodes cannot copy code from OCI Object Storage or another remote folder.',
        'Give the job "code": a folder to upload, or an address in Azure Blob Storage. Or use "type: git".',
      );
    }
    if (runtime.spec.gitSecretId) {
      yield refuse(
        [...RUNTIME, 'gitSecretId'],
        'Azure ML nodes cannot read a secret from OCI Vault.',
        'Upload a checkout as the job\'s "code", or have the script read the key from Azure Key Vault.',
      );
    }
    if (cluster.spec.certificate) {
      yield refuse(
        [...CLUSTER, 'certificate'],
        'Azure ML nodes cannot download certificates from OCI.',
        'Keep them in Azure Key Vault, put the files in the image or the code, and name them in "startOptions".',
      );
    }
    if (hasNodes(cluster.spec.ps) && !FRAMEWORKS[cluster.kind].hasParameterServers) {
      yield refuse([...CLUSTER, 'ps'], `A ${cluster.kind} cluster has no parameter servers.`, 'Remove "ps".');
    }
  }
}

const noImage = (path: Path): Mistake =>
  missing(path, 'The cluster has no image.', 'Add "image" here, or give the job an Azure ML "environment".');

const missing = (path: Path, message: string, remedy: string): Mistake => wrong(path, message, remedy, 'missing_value');
