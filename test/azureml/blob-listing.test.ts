import { expect, it } from 'vitest';
import { readListing } from '../../src/azureml/storage/blob-listing.ts';

const blob = (name, metadata = '') =>
  `<Blob>${name}<Properties><Content-Length>3</Content-Length></Properties><Metadata>${metadata}</Metadata></Blob>`;
const page = (blobs, marker = '<NextMarker />') =>
  `\ufeff<?xml version="1.0" encoding="utf-8"?><EnumerationResults ContainerName="c"><Blobs>${blobs}</Blobs>${marker}</EnumerationResults>`;
const read = (xml) => readListing({ kind: 'accepted', body: Buffer.from(xml) });

it.each([
  ['<Name>007</Name>', '007'],
  ['<Name>true</Name>', 'true'],
  ['<Name> a b </Name>', ' a b '],
  ['<Name> </Name>', ' '],
  ['<Name>&lt;a&gt; &amp;lt; &amp;#65; &quot;&apos;</Name>', `<a> &lt; &#65; "'`],
  ['<Name>caf&#233;&#xD;&#x1F600;</Name>', 'café\r😀'],
  ['<Name>100%25</Name>', '100%25'],
  ['<Name Encoded="true">a%EF%BF%BF</Name>', 'a\uffff'],
])('reads the name in %s as text', (xml, name) => {
  expect(read(page(blob(xml)))).toEqual({ blobs: [{ name, bytes: 3 }], marker: '' });
});

it('leaves out folders, whatever other metadata there is', () => {
  const blobs = [
    blob('<Name>a</Name>', '<hdi_isfolder>true</hdi_isfolder>'),
    blob('<Name>b/</Name>'),
    blob('<Name>c</Name>', '<constructor>x</constructor><Name>y</Name><Blob>z</Blob>'),
  ];
  expect(read(page(blobs.join('\n'))).blobs).toEqual([{ name: 'c', bytes: 3 }]);
});

it('reads a full page in which every name has entities', () => {
  const { blobs } = read(page(blob(`<Name>${'R&amp;D'.repeat(30)}</Name>`).repeat(5000)));
  expect([blobs.length, blobs.at(-1).name]).toEqual([5000, 'R&D'.repeat(30)]);
});

it('gives the marker of an empty page, and nothing of a page that was cut short', () => {
  expect(read(page('', '<NextMarker>0012</NextMarker>'))).toEqual({ blobs: [], marker: '0012' });
  expect(read(page(blob('<Name>a</Name>')).slice(0, -5))).toBeUndefined();
});
