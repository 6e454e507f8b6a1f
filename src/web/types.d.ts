// The fields of the API's replies that the page reads. openapi/openapi.json describes them.

type Counts = Record<string, number>;
type DomainPair = { domain: string; pair: string };
type Models = { models: { pairs: string[] }[]; on_demand: string[] };
type Translation = {
  text: string;
  source: string;
  model: string | null;
  version: string | null;
  into_english?: { version: string | null };
};

type Corpus = {
  id: string;
  name: string;
  lang: string;
  source_lang: string | null;
  role: "train" | "dev" | "test";
  sentences: number;
  dropped: Counts;
};
type FileReport = { name: string | null; error: string | null; sentences: number; dropped: Counts };
type Uploaded = { corpora: Corpus[]; files: FileReport[]; isNew: boolean };

type PairStatus = {
  pair: string;
  scenario: string;
  active_version: string | null;
  needs_wider_key?: boolean;
  pinned: boolean;
  advice: string | null;
};
type Domain = {
  name: string;
  corpora: Corpus[];
  pairs: PairStatus[];
  glossaries: { pair: string; entries: number | null }[];
};
type Entry = [term: string, translation: string];

type Job = {
  id: string;
  state: "queued" | "running" | "succeeded" | "failed" | "cancelled";
  stage: string | null;
  progress: number;
  eta_seconds: number | null;
  loss_curve: number[];
  scenarios: DomainPair[];
  versions: string[];
  error: string | null;
  created_at: string;
};

type ReferenceScores = { bleu: number; chrf: number };
type Scores = {
  domain: ReferenceScores | null;
  general: ReferenceScores | null;
  source_round_trip: number | null;
  target_round_trip: number | null;
  faults: number;
};
type Verdict = { passed: boolean; reason: string };
type GoalReport = DomainPair & { before: Scores; after: Scores; active: Scores | null; verdict: Verdict };
type Sample = DomainPair & { source: string; before: string; after: string };
type LearnedTerm = DomainPair & { term: string; instead_of: string | null };
type Version = {
  id: string;
  created_at: string;
  serves: DomainPair[];
  active_for: DomainPair[];
  model_loaded: boolean;
  lineage: { model: { name: string }; corpora: { sentences: number }[]; recipe: { name: string } };
  report: { goals: GoalReport[]; loss_curve: number[]; seconds: number; samples: Sample[]; terms: LearnedTerm[] };
};

// The page's own.

type Child = Node | string | false | null | undefined | Child[];
type Query = Record<string, string | boolean | null | undefined>;
/** `signal` aborts when the user leaves the view. */
type Visit = { parts: string[]; query: URLSearchParams; signal: AbortSignal };
type View = (visit: Visit) => Promise<Child>;
type Refresh = () => Promise<void>;
