// The words that give a cause away. The text decides because the codes mislead: a preemption arrives as `UserError`,
// and a broken container as `ServiceError`.
import type { Cause } from '../../batch/batch.ts';

export interface Sign {
  cause: Cause;
  pattern: RegExp;
  /** Words that were really said, and the GitHub issue or the file that shows them. */
  example: [words: string, source: string];
  /** The sign counts as a failure of Azure's set-up, unless the command is known to have run. */
  setUp?: true;
}

export const PREEMPTED: Sign = {
  cause: 'preempted',
  pattern: /pre-?empt|\bevict/i,
  example: ['PreemptionError: Nodes of this job got pre-empted.', 'microsoft/MLOpsPython#346'],
};

const OUT_OF_MEMORY: Sign = {
  cause: 'out_of_memory',
  pattern:
    /out[ _]?of[ _]?(\w+ )?memory|out-of-memory(?![\w.-]\w)|\bOOM(Killed|[ _-]kill| when| error)|MemoryError|(exceed|reach)\w*.{0,20}memory limit|memory limit (was )?exceeded|low on memory/i,
  example: ['OOM when allocating tensor', 'microsoft/azure-iot-edge-cv-model-samples#2'],
};

/** The machine's faults, which reach Azure as the program's. */
export const BROKEN_MACHINE: Sign = {
  cause: 'infrastructure',
  pattern:
    /uncorrectable (ECC|NVLink) error|ECC_?UNCORRECTABLE|(un)?contained ECC error|fallen off the bus|GPU is lost|Unable to determine the device handle for GPU|NVRM: Xid \S+ (48|6[234]|7[49]|9[45]|119|120)\b|Transport endpoint is not connected/i,
  example: ['RuntimeError: CUDA error: uncorrectable ECC error encountered', 'huggingface/accelerate#1192'],
};

/** Signs in the error that ended a program. Any other error is the program's own affair. */
export const PROGRAM_SIGNS: Sign[] = [
  BROKEN_MACHINE,
  OUT_OF_MEMORY,
  {
    cause: 'out_of_memory',
    pattern:
      /(can(no|')t|could not|unable to|failed to) allocate (memory|vector|enough|(request for )?[\d.]+ ?([KMGTPE]i?B|bytes))|(insufficient|not enough) (\w+ )?memory|memory (allocation (of \d+ bytes )?fail|exhausted)|bad[_ ]alloc|cudaErrorMemoryAllocation|\bENOMEM\b|ResourceExhaustedError|RESOURCE_EXHAUSTED.{0,60}allocat/i,
    example: ["DefaultCPUAllocator: can't allocate memory", 'HaoMood/blinear-cnn-faster#4'],
  },
  {
    cause: 'out_of_memory',
    pattern: /_STATUS_ALLOC_FAILED|CUFFT_ALLOC_FAILED|Unable to find a valid cuDNN algorithm/,
    example: ['RuntimeError: Unable to find a valid cuDNN algorithm to run convolution', 'marqo-ai/marqo#101'],
  },
  {
    // A data loader's workers hand over their batches in shared memory.
    cause: 'out_of_memory',
    pattern: /worker.{0,30} killed by signal: Bus error|unable to (write to file <\/torch_|allocate shared memory)/i,
    example: ['DataLoader worker (pid 13) is killed by signal: Bus error.', 'pytorch/pytorch#5040'],
  },
  {
    // The kernel ends a process that is out of memory with SIGKILL.
    cause: 'out_of_memory',
    pattern: /killed by signal(: Killed| 9\b)|TerminatedWorkerError.*excessive memory/,
    example: ['DataLoader worker (pid 164244) is killed by signal: Killed.', 'FoNDUE-HTR/Documentation#13'],
  },
];

/** What befell the node. Azure may say these beside the command's exit status, which then tells only how it was ended. */
export const NODE_SIGNS: Sign[] = [
  PREEMPTED,
  BROKEN_MACHINE,
  {
    cause: 'infrastructure',
    pattern:
      /\bnodes?\b([^.\n]|\.\d){0,100}\b(lost|unusable|unhealthy|reboot|deallocated|not ?ready)|Node(Lost|Fail|Unusable)|(unusable|unhealthy) (node|state|GPU)|\blost (\w+ ){0,4}(node|daemon)|hardware (fail|fault|error)|\bnode (has )?fail|(no|miss\w+|lost) heartbeat|heartbeats? (time|lost|miss|fail|was|not)|Allocation ?Failed|sufficient capacity/i,
    example: ['Allocation failed. We do not have sufficient capacity', 'Azure/AKS#1272'],
  },
  {
    cause: 'invalid',
    pattern: /Disk ?full|filled ?(the )?disk|no space left on device|(not enough|insufficient) disk space/i,
    example: ['Disk full while running job.', 'FGA-DIKU/BONSAI#77'],
  },
  OUT_OF_MEMORY,
];

const NETWORK: Sign = {
  cause: 'infrastructure',
  setUp: true,
  pattern:
    /connection ?(was )?(reset|refused|timed out|aborted|broken|failed|failure|error)|(read|connect|handshake|i\/o|client\.|gateway|operation|request|invocation) ?time[d ]{0,2}out|time[d ]{0,2}out (while |when )?(mount|download|connect|wait|pull)|deadline exceeded|temporar(il)?y (unavailable|failure)|(cannot|could not|unable to) (connect|resolve host)|network is unreachable|no such host|unexpected EOF|IncompleteRead|Hash Sum mismatch|throttl(ed|ing)|too ?many ?request|Server ?Busy|Service ?Unavailable|Bad Gateway|HTTP (error )?(429|5\d\d)|5\d\d (Internal )?Server Error/i,
  example: ['CondaHTTPError: HTTP 000 CONNECTION FAILED for url', 'ucbrise/clipper#367'],
};

const FAILED_BUILD: Sign = {
  cause: 'invalid',
  pattern: /image ?build|building (the )?(docker )?image|ResolvePackageNotFound|No matching distribution/i,
  example: ['Image build failed. For more details, check log file', 'MG-Cafe/MLOps_Workshop#8'],
};

/** Signs in what Azure says of a failure that was not the command's. The first that matches decides. */
export const AZURE_SIGNS: Sign[] = [
  ...NODE_SIGNS.filter(({ cause }) => cause !== 'out_of_memory'),
  NETWORK,
  // What fails in a build fails again, unless the network was at fault. A rule for the job's memory cannot help it.
  FAILED_BUILD,
  OUT_OF_MEMORY,
  {
    cause: 'invalid',
    pattern:
      /unauthori[sz]ed|not authori[sz]ed|authenticat(e|ion)|Authorization ?(Fail|Permission)|account key or SAS|x509: |(permission|access) ?(is )?denied|denied:|forbidden|CredentialUnavailable|NoIdentity|not have (\w+ )?(permission|access|authorization)|(Disallowed|denied) ?by ?Policy/i,
    example: ['unauthorized: authentication required', 'Azure/MachineLearningNotebooks#1371'],
  },
  {
    cause: 'invalid',
    pattern:
      /not ?found|manifest unknown|no matching manifest|does(n't| not) exist|is missing|unknown compute|(could not|cannot) (be found|find)/i,
    example: ['Identity not found', 'Azure/azure-dev#7927'],
  },
  {
    cause: 'invalid',
    pattern:
      /(not|n't|un) ?support|not (enabled|allowed|permitted)|cannot be run|is (in failed state|stopped)|exceed(s|ed) .{0,30}(size|length)|(size|length) exceed|too (large|long)/i,
    example: ["Selected VM image doesn't support containers mounting", 'Azure/azure-storage-fuse#862'],
  },
  {
    cause: 'infrastructure',
    setUp: true,
    pattern:
      /execute command group|OrchestrateJob|Failed(Starting|Creating)Container|(start|create) (the )?(docker )?container|OCI runtime|nvidia-container|(environment|job) ?preparation/i,
    example: ['FailedStartingContainer - unable to start docker container', 'MicrosoftDocs/azure-docs#15559'],
  },
  {
    cause: 'invalid',
    pattern: /invalid(?! status code)|not (a )?valid|Validation|BadArgument|Failed to parse/i,
    example: ['Failed to parse Job Spec due to invalid base64 encoding', 'microsoft/MCW-ML-Ops#62'],
  },
  {
    cause: 'infrastructure',
    setUp: true,
    pattern:
      /(image|docker).{0,40}pull|pull.{0,40}(image|docker)|ErrImage|\bmount|Mount(Error|Session)|ScriptExecution|data.capability|snapshot/i,
    example: ['BFSMountError: Unable to mount blob fuse file system', 'microsoftarchive/BatchAI#56'],
  },
  {
    cause: 'infrastructure',
    setUp: true,
    pattern:
      /\b(Service|System) ?Error\b|internal ?(server ?)?error|transient|(unable|failed|attempting) to (mount|pull|download|upload|connect)|(not |un)reachable/i,
    example: ['InternalServerError', 'Azure/azureml-previews#258'],
  },
];

export const TIME_LIMIT = /time[d ]{0,2}out|time limit|max(imum)?[ _]?(run|allowed)[\w ]{0,15}(time|duration)/i;

/** Messages quote names and paths that users chose, and a batch called `quota-study` or `oom` must not pass for a sign. */
export const withoutNames = (text: string): string =>
  text.replace(
    /(?<![\w-])[\w-]+-\d+-\d+\b|\b(azureml|https?|wasbs|abfss):\S+|\/subscriptions\/\S+|(?<=[\s'"])\/[\w.-]+\/[\w./-]*|\.azurecr\.io\/\S+|Failed nodes: \/.*/g,
    '',
  );

export const findSign = (text: string, signs: Sign[]): Sign | undefined =>
  signs.find(({ pattern }) => pattern.test(text));
