import MAIN from '#on-node/launcher/main.py';
import MEETING from '#on-node/launcher/meeting.py';
import NODE from '#on-node/launcher/node.py';
import SUPERVISION from '#on-node/launcher/supervision.py';

/** The whole program that every node of a cluster runs, around a framework's part. `node.py` says how it works. */
export const launcher = (framework: string): string => [NODE, MEETING, SUPERVISION, framework, MAIN].join('');
