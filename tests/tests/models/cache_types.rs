//! The q8 cache: close to transformers, and with the same bits however it is filled.

use quernel::{CacheType, Context, ContextOptions, Error, Model, Recipe, StateError};
use quernel_tests::{ARCHITECTURES, Parts, bits, checkpoint, context, logit_bits, on_threads, saved, tokens};

use crate::reference::relative_error;

fn sizes(size: usize, batch: usize) -> ContextOptions {
    ContextOptions::default().size(size).batch(batch)
}

fn q8(model: &Model, size: usize, batch: usize) -> Context {
    model.context(&sizes(size, batch).cache_type(CacheType::Q8)).unwrap()
}

fn model(architecture: &str, threads: usize) -> Model {
    Parts::of(architecture, Recipe::Q8_0).load(&on_threads(threads)).unwrap()
}

#[test]
fn every_architecture_is_close_to_transformers() {
    for architecture in ARCHITECTURES {
        let read = |name| std::fs::read(checkpoint(architecture).join(name)).unwrap();
        let ids: Vec<u32> = serde_json::from_slice(&read("ids.json")).unwrap();
        let expected =
            Vec::from_iter(read("logits.f32").as_chunks().0.iter().map(|&x| f32::from_le_bytes(x)));
        let model = Parts::of(architecture, Recipe::F16).load(&on_threads(1)).unwrap();
        let logits = logit_bits(&mut q8(&model, ids.len(), 64), &ids);
        assert!(logits != logit_bits(&mut context(&model, ids.len(), 64), &ids));
        let error =
            relative_error(&Vec::from_iter(logits.concat().into_iter().map(f32::from_bits)), &expected);
        assert!(error < 0.02, "{architecture}: {error}");
    }
}

#[test]
fn threads_batches_rewinds_and_forks_change_no_bit() {
    for architecture in ARCHITECTURES {
        let path = tokens(1, 420);
        let expected = logit_bits(&mut q8(&model(architecture, 1), 420, 1), &path);
        for (threads, batch) in [(1, 512), (2, 3), (3, 8), (2, 33)] {
            let mut context = q8(&model(architecture, threads), 600, batch);
            assert!(logit_bits(&mut context, &path) == expected, "{architecture}, batch {batch}");
            // Other tokens leave their codes and scales in the slots that follow.
            for kept in [401, 256, 129] {
                context.rewind(kept);
                context.evaluate(&tokens(2, 19)).unwrap();
                context.rewind(kept);
                let mut fork = context.fork().unwrap();
                assert_eq!(fork.cache_type(), CacheType::Q8);
                assert!(
                    logit_bits(&mut fork, &path[kept..kept + 4]) == expected[kept..kept + 4],
                    "{architecture}"
                );
            }
        }
    }
}

#[test]
fn sequences_of_both_types_share_steps() {
    for architecture in ARCHITECTURES {
        let (model, path) = (model(architecture, 2), tokens(1, 150));
        let options = [CacheType::Q8, CacheType::F16, CacheType::Q8].map(|ty| sizes(150, 7).cache_type(ty));
        let mut sequences = options.each_ref().map(|options| model.sequence(options).unwrap());
        sequences.iter_mut().for_each(|sequence| sequence.push_each(&path).unwrap());
        let (mut workspace, mut given) =
            (model.workspace(&sizes(150, 21)).unwrap(), [const { Vec::new() }; 3]);
        while workspace.step(&mut sequences, |index, logits| given[index].push(bits(logits.unwrap()))) > 0 {}
        for (given, options) in given.iter().zip(&options) {
            assert!(*given == logit_bits(&mut model.context(options).unwrap(), &path), "{architecture}");
        }
    }
}

#[test]
fn a_state_continues_in_any_context_of_its_type_and_in_no_other() {
    for architecture in ARCHITECTURES {
        let (model, path) = (model(architecture, 1), tokens(1, 410));
        let expected = logit_bits(&mut q8(&model, 410, 64), &path);
        let mut workspace = model.workspace(&sizes(410, 64)).unwrap();
        let mut filled = |options: ContextOptions, tokens: &[u32]| {
            let mut sequence = model.sequence(&options).unwrap();
            sequence.set_prompt(tokens).unwrap();
            workspace.evaluate(&mut sequence, |_| Ok(())).unwrap();
            sequence
        };
        // Values lie in pairs of positions, which a state may cut at either end.
        for len in [400, 401] {
            let state = saved(&filled(sizes(500, 16).cache_type(CacheType::Q8), &path[..len]), "");
            let mut loaded = filled(sizes(410, 410).cache_type(CacheType::Q8), &tokens(2, 410));
            loaded.load(&state).unwrap();
            assert!(saved(&loaded, "") == state, "{architecture}");
            let (before, mut given) = (loaded.evaluated(), Vec::new());
            loaded.set_tokens(&path, 20).unwrap();
            let add = |logits: &[f32]| {
                given.push(bits(logits));
                Ok(())
            };
            model.workspace(&sizes(410, 64)).unwrap().evaluate(&mut loaded, add).unwrap();
            assert!(given == expected[390..] && loaded.evaluated() - before == 20, "{architecture}");
        }
        for types @ [from, to] in [[CacheType::F16, CacheType::Q8], [CacheType::Q8, CacheType::F16]] {
            let state = saved(&filled(sizes(9, 9).cache_type(from), &[1, 2]), "");
            let mut other = filled(sizes(9, 9).cache_type(to), &[3]);
            let error = other.load(&state).unwrap_err();
            assert!(types.iter().all(|ty| error.to_string().contains(ty.name())), "{error}");
            assert!(
                matches!(error, Error::State(StateError::WrongCacheType { saved, wanted }) if [saved, wanted] == types)
            );
            assert_eq!(other.tokens(), [3]);
        }
    }
}

#[test]
fn the_cache_is_measured_with_its_scales() {
    // Two rings with a head of 16 values, and a whole cache with one of 32. Three layers and two read them.
    let (model, ring, whole) = (model("gemma4", 1), 2 * 16 + 8, 2 * 32 + 8);
    assert_eq!(model.cache_bytes_read_as(CacheType::Q8, 100), 3 * 8 * ring + 2 * 100 * whole);
    let options = sizes(1024, 256).cache_type(CacheType::Q8);
    assert_eq!(model.cache_bytes(&options).unwrap(), 2 * 2 * 384 * ring + 1024 * whole);
}
