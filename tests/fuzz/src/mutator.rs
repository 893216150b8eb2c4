//! libFuzzer changes bytes, and so seldom turns `30` into `0` or into the largest number. This
//! replaces a whole word or number with one from the dictionary.

use fastrand::Rng;

const DICTIONARY: &str = include_str!("../words.dict");

libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let mut rng = Rng::with_seed(seed.into());
    let changed = (rng.u8(..4) == 0).then(|| with_another_word(&buffer[..size], &mut rng));
    match changed.flatten().filter(|changed| changed.len() <= max_size) {
        Some(changed) => {
            buffer[..changed.len()].copy_from_slice(&changed);
            changed.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(buffer, size, max_size),
    }
});

fn with_another_word(input: &[u8], rng: &mut Rng) -> Option<Vec<u8>> {
    let words = DICTIONARY.lines().filter_map(|line| line.strip_prefix('"')?.strip_suffix('"'));
    let word = rng.choice(Vec::from_iter(words))?;
    let mut parts = Vec::from_iter(
        input.chunk_by(|a, b| a.is_ascii_alphanumeric() && b.is_ascii_alphanumeric()),
    );
    *rng.choice(&mut parts)? = word.as_bytes();
    Some(parts.concat())
}
