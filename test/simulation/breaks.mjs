// At least one deliberate defect for each invariant. A simulation that passes with one of them in place proves nothing.
export const BREAKS = [
  {
    invariant: 1,
    what: 'take NotResponding for an end, as the Python SDK does',
    file: 'src/core/item.ts',
    from: "status === 'Failed' ||",
    to: "status === 'Failed' || status === 'NotResponding' ||",
  },
  {
    invariant: 2,
    what: 'write off an unanswered PUT after a 404',
    file: 'src/batches/submit.ts',
    from: "if (reply.kind === 'failed' &&",
    to: "if (false && reply.kind === 'failed' &&",
  },
  {
    invariant: 3,
    what: 'let a page spend a grant twice',
    file: 'src/core/page.ts',
    from: 'grant.number <= page.grant',
    to: 'grant.number < page.grant',
  },
  {
    invariant: 3,
    what: 'free a seat whose attempt is about to be recorded',
    file: 'src/core/seats.ts',
    from: 'page.grant < grant ||',
    to: '',
  },
  {
    invariant: 4,
    what: 'let a retry order wipe the last failure',
    file: 'src/core/page.ts',
    from: 'delete item.stopAs;',
    to: 'delete item.stopAs; delete item.attempts.at(-1)?.end?.failure;',
  },
  {
    invariant: 5,
    what: 'wait for ever on a cancel',
    file: 'src/core/sighting.ts',
    from: 'if (isCancelOverdue(',
    to: 'if (false && isCancelOverdue(',
  },
  {
    invariant: 6,
    what: 'adopt any job that has the name',
    file: 'src/batches/submit.ts',
    from: 'ownerOf(found) === head.id',
    to: 'found',
  },
];
