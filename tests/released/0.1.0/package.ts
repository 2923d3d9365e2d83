// Written by `.ci/released record`. Never edit it: programs in use rely on every line.
import * as q from "quernel";
// The members of the union `Old` that `New` lacks. A type may gain members, and a member properties.
type Lost<Old, New> = Old extends unknown ? (true extends Holds<New, Old> ? never : Old) : never;
type Holds<New, Old> = Old extends object ? HasProperties<New, Old> : Old extends New ? true : false;
type HasProperties<New, Old> = New extends unknown
  ? keyof Old extends keyof New ? Old extends Pick<New, keyof Old & keyof New> ? true : false : false
  : never;
type None<_ extends never> = void;
type ErrorCode = "invalid" | "bad_model" | "unsupported" | "context_full" | "out_of_memory" | "network" | "module" | "closed" | "internal"; type KeptErrorCode = None<Lost<ErrorCode, q.ErrorCode>>;
type AnswerEvent = { type: "reading"; read: number; prompt: number; } | { type: "text" | "reasoning"; text: string; tokens: number; } | { type: "end"; reason: "stop" | "length" | "context"; prompt: number; tokens: number; }; type KeptAnswerEvent = None<Lost<AnswerEvent, q.AnswerEvent>>;
type ModelInfo = { architecture: string; layers: number; width: number; vocabulary: number; context: number; threads: number; level: string; canChat: boolean; }; type KeptModelInfo = None<Lost<ModelInfo, q.ModelInfo>>;
type AnswerOptions = { temperature?: number; topK?: number; topP?: number; minP?: number; seed?: number; maxTokens?: number; stop?: string | string[]; thinking?: boolean; draft?: boolean; signal?: AbortSignal; }; type KeptAnswerOptions = None<Lost<AnswerOptions, q.AnswerOptions>>;
type LoadOptions = { onProgress?: (progress: Progress) => void; signal?: AbortSignal; threads?: number; context?: number; template?: string; preTokenizer?: string; }; type KeptLoadOptions = None<Lost<LoadOptions, q.LoadOptions>>;
type Message = { role: "system" | "user" | "assistant"; content: string; }; type KeptMessage = None<Lost<Message, q.Message>>;
type Progress = { loaded: number; total: number | undefined; }; type KeptProgress = None<Lost<Progress, q.Progress>>;
type Source = Blob | ArrayBuffer | Uint8Array | Response | URL | string; type KeptSource = None<Lost<Source, q.Source>>;
(self: q.QuernelError): Error => self;
(self: q.QuernelError): q.ErrorCode => self.code;
(code: ErrorCode, message: string, options?: { cause?: unknown; }): q.QuernelError => new q.QuernelError(code, message, options);
(code: ErrorCode, message: string, options?: { cause?: unknown; }): q.QuernelError => new q.QuernelError(code, message);
(self: q.Model): Readonly<q.ModelInfo> => self.info;
(source: Source, options?: LoadOptions): Promise<q.Model> => q.Model.load(source, options);
(source: Source, options?: LoadOptions): Promise<q.Model> => q.Model.load(source);
(self: q.Model, messages: readonly Message[], options?: AnswerOptions): AsyncGenerator<q.AnswerEvent, void, undefined> => self.events(messages, options);
(self: q.Model, messages: readonly Message[], options?: AnswerOptions): AsyncGenerator<q.AnswerEvent, void, undefined> => self.events(messages);
(self: q.Model, messages: readonly Message[], options?: AnswerOptions): AsyncGenerator<string, void, undefined> => self.stream(messages, options);
(self: q.Model, messages: readonly Message[], options?: AnswerOptions): AsyncGenerator<string, void, undefined> => self.stream(messages);
(self: q.Model, messages: readonly Message[], options?: AnswerOptions): Promise<string> => self.answer(messages, options);
(self: q.Model, messages: readonly Message[], options?: AnswerOptions): Promise<string> => self.answer(messages);
(self: q.Model, text: string): Promise<number[]> => self.tokenize(text);
(self: q.Model, ids: ArrayLike<number>): Promise<string> => self.detokenize(ids);
(self: q.Model, ids: ArrayLike<number>): Promise<Float32Array[]> => self.logits(ids);
(self: q.Model, texts: readonly string[], options?: { truncate?: boolean; }): Promise<Float32Array[]> => self.embed(texts, options);
(self: q.Model, texts: readonly string[], options?: { truncate?: boolean; }): Promise<Float32Array[]> => self.embed(texts);
(self: q.Model): Promise<void> => self.close();
