//! The scheduler, one step at a time, so that nothing depends on timing.

use quernel_api::{
    Chat, ContextOptions, Event, GenerateOptions, Logprobs, Message, Model, ModelFile, Prompt, Recipe,
    Sampling, TokenCounts,
};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::scheduler::Scheduler;
use super::{BatchOptions, Failure, Job, Order, Update};

/// With a plain KV cache, with convolutions, and with sliding windows.
const FAMILIES: [&str; 3] = ["llama", "lfm2", "gemma4"];
const SIZE: usize = 512;

fn tiny(family: &str) -> Model {
    let folder = tempfile::tempdir().unwrap();
    let checkpoint = format!("{}/fixtures/{family}", env!("CARGO_MANIFEST_DIR"));
    let path = folder.path().join("model.gguf");
    quernel_api::quantize(checkpoint, &path, Recipe::Q8_0, &Default::default()).unwrap();
    Model::load(ModelFile::from_bytes(std::fs::read(path).unwrap()).unwrap(), &Default::default()).unwrap()
}

/// Seeded numbers below 256, which every tiny model has as tokens.
fn tokens(seed: u32, count: usize) -> Vec<u32> {
    let next = |state: &u32| Some(state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223));
    std::iter::successors(Some(seed.wrapping_mul(2_654_435_761)), next)
        .skip(1)
        .take(count)
        .map(|it| it >> 24)
        .collect()
}

/// What a client has been sent.
struct Client {
    updates: UnboundedReceiver<Update>,
    text: String,
    logprobs: Vec<Logprobs>,
    prompt_scores: Vec<Logprobs>,
    end: Option<Result<TokenCounts, Failure>>,
}

impl Client {
    fn read(&mut self) -> &Self {
        while let Ok(update) = self.updates.try_recv() {
            match update {
                Update::Prompt(scores) => self.prompt_scores = scores,
                Update::Event(event, logprobs) => {
                    let Event::Text(text) = event else { panic!("{event:?} is not text") };
                    self.text += &text;
                    self.logprobs.extend(logprobs);
                }
                Update::Done { counts, logprobs, .. } => {
                    self.logprobs.extend(logprobs);
                    self.end = Some(Ok(counts));
                }
                Update::Failed(failure) => self.end = Some(Err(failure)),
            }
        }
        self
    }

    fn counts(&mut self) -> TokenCounts {
        self.read().end.clone().unwrap().unwrap()
    }
}

struct Bench {
    model: Model,
    scheduler: Scheduler,
}

impl Bench {
    fn new(model: &Model, cache_bytes: u64) -> Self {
        let context = ContextOptions::default().size(SIZE).batch(64);
        let options = BatchOptions { context, parallel: 8, places: 8, cache_bytes };
        Self { model: model.clone(), scheduler: Scheduler::new(model, None, &options).unwrap() }
    }

    /// For exactly `count` tokens.
    fn options(&self, seed: u64, count: usize) -> GenerateOptions {
        let mut sampling = Sampling::default().seed(seed).temperature(0.5 * (seed % 3) as f32);
        sampling.logit_bias =
            self.model.tokenizer().unwrap().end_tokens().iter().map(|&end| (end, -100.0)).collect();
        GenerateOptions::default().sampling(sampling).max_tokens(count).logprobs(2)
    }

    fn job(&self, prompt: Prompt, options: &GenerateOptions) -> Job {
        Job { reply: prompt.reply(SIZE, options).unwrap(), prompt, scores_prompt: None }
    }

    fn submit(&mut self, job: Job) -> Client {
        let (client, updates) = unbounded_channel();
        self.scheduler.admit([Order { job, client }].into_iter());
        Client { updates, text: String::new(), logprobs: Vec::new(), prompt_scores: Vec::new(), end: None }
    }

    fn ask(&mut self, prompt: &[u32], count: usize) -> Client {
        self.submit(self.job(Prompt::from_tokens(prompt.into()), &self.options(1, count)))
    }

    fn step(&mut self) {
        self.scheduler.step();
        self.scheduler.send_outcomes();
    }

    fn finish(&mut self) {
        for _ in 0..1000 {
            self.step();
        }
        assert_eq!(self.scheduler.jobs(), 0);
    }

    /// How many tokens of the prompt it did not evaluate, running alone.
    fn reused(&mut self, prompt: &[u32]) -> usize {
        let mut client = self.ask(prompt, 1);
        self.finish();
        client.counts().reused
    }
}

#[test]
fn a_reply_in_a_changing_crowd_is_that_of_a_context_of_its_own() {
    for (family, cache_bytes) in
        FAMILIES.into_iter().flat_map(|it| [0, 300_000, 1 << 30].map(|bytes| (it, bytes)))
    {
        let model = tiny(family);
        let (mut bench, mut clients) = (Bench::new(&model, cache_bytes), Vec::new());
        for (seed, dice) in (0..).zip(tokens(cache_bytes as u32, 6 * 30).chunks(6)) {
            let [stem, shared, own, count, steps, leaves] =
                <[u32; 6]>::try_from(dice).unwrap().map(|it| it as usize);
            let prompt =
                [tokens(stem as u32 % 2, 1 + shared % 150), tokens(100 + seed, own % 3 * 20)].concat();
            let options = bench.options(seed.into(), count % 45);
            let client = bench.submit(bench.job(Prompt::from_tokens(prompt.clone()), &options));
            (0..steps % 4).for_each(|_| bench.step());
            if leaves % 5 > 0 {
                clients.push((client, prompt, options));
            }
        }
        bench.finish();
        for (mut client, prompt, options) in clients {
            let mut context = model.context(&ContextOptions::default().size(SIZE)).unwrap();
            let mut alone = context.generate(&prompt, &options.draft(false)).unwrap();
            assert_eq!(client.read().text, alone.remaining_text().unwrap(), "{family}");
            assert_eq!(client.counts().generated, alone.counts().generated, "{family}");
            assert!(client.logprobs == alone.logprobs(), "{family}");
        }
        let stats = bench.scheduler.stats();
        assert!(stats.cached_tokens > 300 && stats.steps < stats.generated_tokens, "{family}");
        assert!(
            stats.cache_bytes <= cache_bytes && (stats.cache_entries > 0) == (cache_bytes > 0),
            "{family}"
        );
    }
}

#[test]
fn jobs_that_arrive_together_evaluate_their_common_start_once() {
    for family in FAMILIES {
        let mut bench = Bench::new(&tiny(family), 1 << 30);
        let prompt = |own: u32| [tokens(0, 150), vec![own], tokens(own, 100)].concat();
        let mut clients = [1, 2, 3, 1].map(|own| bench.ask(&prompt(own), 80));
        bench.finish();
        assert_eq!(clients.each_mut().map(|client| client.counts().reused), [0, 150, 150, 250], "{family}");
        assert_eq!(bench.reused(&prompt(4)), 150, "{family}");
    }
}

#[test]
fn a_system_message_and_earlier_turns_are_evaluated_once() {
    for family in FAMILIES {
        let model = tiny(family).with_chat_template(quernel_api::ChatTemplate::chatml());
        let mut bench = Bench::new(&model, 1 << 30);
        let mut ask = |turns: &[Message]| {
            let (chat, options) = (Chat::new(turns.to_vec()), bench.options(1, 100));
            let mut client =
                bench.submit(bench.job(model.chat_prompt(&chat, SIZE, &options).unwrap(), &options));
            bench.finish();
            client.counts()
        };
        let (system, question) =
            (Message::system("1234567890".repeat(8)), Message::user("987654321".repeat(9)));
        let first = ask(&[system.clone(), question.clone()]);
        assert!(ask(&[system.clone(), Message::user("Why?")]).reused > 80, "{family}");
        let second = ask(&[system, question, Message::assistant("No."), Message::user("Why?")]);
        assert!(second.reused + 1 >= first.prompt, "{family}: {first:?}, {second:?}");
    }
}

#[test]
fn a_stream_gets_a_token_in_each_step_of_a_long_prompt_and_a_lost_client_frees_its_place() {
    let mut bench = Bench::new(&tiny("llama"), 1 << 30);
    let options = bench.options(2, 400).draft(false);
    let mut stream = bench.submit(bench.job(Prompt::from_tokens(tokens(1, 5)), &options));
    bench.step();
    let long = bench.ask(&tokens(2, 500), 1);
    (0..5).for_each(|_| bench.step());
    assert_eq!(bench.scheduler.jobs(), 2);
    drop(long);
    bench.step();
    assert_eq!(bench.scheduler.jobs(), 1);
    assert!(stream.read().end.is_none());
    drop(stream);
    bench.step();
    assert_eq!((bench.scheduler.jobs(), bench.scheduler.stats().generated_tokens), (0, 7));
    assert_eq!(bench.reused(&tokens(2, 500)), 5 * 55);
}

#[test]
fn the_cache_drops_what_was_used_longest_ago() {
    let (model, prompt) = (tiny("llama"), |first: u32| [vec![first], tokens(first, 99)].concat());
    let mut bench = Bench::new(&model, 1 << 30);
    bench.reused(&prompt(1));
    let mut bench = Bench::new(&model, 2 * bench.scheduler.stats().cache_bytes);
    assert_eq!([1, 2, 1, 3, 1, 2].map(|first| bench.reused(&prompt(first))), [0, 0, 99, 0, 99, 0]);
}

#[test]
fn a_scored_prompt_is_evaluated_whole_even_if_it_is_cached() {
    let (model, prompt) = (tiny("lfm2"), tokens(1, 150));
    let (mut bench, mut expected) = (Bench::new(&model, 1 << 30), Vec::new());
    let score = |index: usize, logits: &[f32]| expected.push(Logprobs::new(logits, prompt[index + 1], 3));
    model.context(&ContextOptions::default()).unwrap().evaluate_each(&prompt[..149], score).unwrap();
    bench.reused(&prompt);
    for len in [1, 2, 150] {
        let job = bench.job(Prompt::from_tokens(prompt[..len].into()), &bench.options(1, 0));
        let (_other, mut client) =
            (bench.ask(&prompt, 3), bench.submit(Job { scores_prompt: Some(3), ..job }));
        bench.finish();
        assert_eq!(client.counts().reused, 0);
        assert!(client.prompt_scores == expected[..len - 1]);
    }
}

#[test]
fn the_cache_keeps_the_start_of_a_sequence_that_is_too_large() {
    let (model, prompt) = (tiny("llama"), tokens(1, 500));
    let mut bench = Bench::new(&model, 1 << 30);
    bench.reused(&prompt);
    let mut bench = Bench::new(&model, bench.scheduler.stats().cache_bytes * 2 / 3);
    assert_eq!([(); 3].map(|()| bench.reused(&prompt)), [0, 256, 256]);
}

#[test]
fn many_prompts_do_not_crowd_a_stream_out() {
    let mut bench = Bench::new(&tiny("llama"), 0);
    let options = bench.options(2, 10).draft(false);
    let mut stream = bench.submit(bench.job(Prompt::from_tokens(tokens(1, 5)), &options));
    bench.step();
    let _others: Vec<_> = (2..30).map(|seed| bench.ask(&tokens(seed, 400), 1)).collect();
    (0..9).for_each(|_| bench.step());
    assert_eq!(stream.counts().generated, 10);
}

#[test]
fn a_job_that_fails_or_panics_takes_no_other_with_it() {
    let mut bench = Bench::new(&tiny("llama"), 1 << 30);
    let (prompt, options) = (Prompt::from_tokens(tokens(1, 30)), bench.options(1, 20));
    let mut alone = bench.ask(prompt.tokens(), 20);
    bench.finish();
    let panics = |_: &[u32], generated: &[u32], _: &mut [f32]| assert!(generated.len() < 3);
    let masks = |_: &[u32], _: &[u32], logits: &mut [f32]| logits.fill(f32::NEG_INFINITY);
    let all = [options.clone().logits_hook(panics), options.clone(), options.logits_hook(masks)];
    let [mut panicked, mut sound, mut masked] = all.map(|it| bench.submit(bench.job(prompt.clone(), &it)));
    bench.finish();
    assert!(matches!(panicked.read().end, Some(Err(Failure::Server(_)))));
    assert!(matches!(masked.read().end, Some(Err(Failure::Request(_)))));
    assert_eq!((sound.counts().generated, &sound.text), (20, &alone.read().text));
}
