/** An Azure ML job as its YAML file describes it. */
export interface Job {
  type: 'command';
  command: string;
}
