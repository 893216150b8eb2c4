//! A run's log. A flood loses its middle, and the job goes on.

use std::collections::VecDeque;

use tickcell_model::{Level, LogLine, RunProgress, Size, Timestamp};

use crate::mask::Mask;

const MAX_LOG_SIZE: Size = Size::kib(512);
/// A longer line is broken.
const MAX_LINE_BYTES: usize = 16 << 10;
/// What a line costs beside its text, so that empty ones are bounded too.
const LINE_OVERHEAD: usize = 48;
const MAX_MESSAGE_BYTES: usize = 64 << 10;

/// Where what a guest says goes.
pub(crate) trait LogSink: Send + Sync {
    fn write(&self, level: Level, bytes: &[u8]);

    fn set_progress(&self, progress: RunProgress);

    fn mask(&self) -> Mask;

    /// Adds a whole message.
    fn log(&self, level: Level, message: &str) {
        let line = self.mask().shorten(message.trim_end_matches('\n'), MAX_MESSAGE_BYTES) + "\n";
        self.write(level, line.as_bytes());
    }
}

#[derive(Default)]
pub(crate) struct Log {
    pub(crate) mask: Mask,
    head: Vec<LogLine>,
    head_size: usize,
    tail: VecDeque<LogLine>,
    tail_size: usize,
    count: u64,
    /// What has come since the last line break, by level.
    unfinished: [Vec<u8>; Level::ALL.len()],
}

impl Log {
    pub(crate) fn write(&mut self, level: Level, bytes: &[u8], at: Timestamp) {
        let mut line = std::mem::take(&mut self.unfinished[level as usize]);
        for part in bytes.split_inclusive(|&byte| byte == b'\n') {
            line.extend(part);
            let is_whole = line.pop_if(|byte| *byte == b'\n').is_some();
            // Until a line ends, a secret may be arriving across the place where it is broken.
            let unsure = if is_whole { 0 } else { self.mask.reach() + size_of::<char>() };
            while line.len() > MAX_LINE_BYTES + unsure {
                let continues_a_character = |index: &usize| line[*index] & 0xC0 == 0x80;
                let cut = (MAX_LINE_BYTES - 3..=MAX_LINE_BYTES)
                    .rfind(|index| !continues_a_character(index));
                let (text, taken) = self.mask.head(&line, cut.unwrap_or(MAX_LINE_BYTES));
                self.push(level, &text, at);
                line.drain(..taken);
            }
            if is_whole {
                line.pop_if(|byte| *byte == b'\r');
                self.push(level, &self.mask.head(&line, line.len()).0, at);
                line.clear();
            }
        }
        self.unfinished[level as usize] = line;
    }

    /// Ends the lines that have no line break yet.
    pub(crate) fn flush(&mut self, at: Timestamp) {
        for level in Level::ALL {
            if !self.unfinished[level as usize].is_empty() {
                self.write(level, b"\n", at);
            }
        }
    }

    /// The lines that are kept and come after the line numbered `after`.
    pub(crate) fn lines(&self, after: u64) -> Vec<LogLine> {
        let last_seen = after.max(self.head.len() as u64);
        let gap =
            self.tail.front().filter(|first| first.number > last_seen + 1).map(|first| LogLine {
                number: first.number - 1,
                at: first.at,
                level: Level::System,
                text: format!(
                    "{} lines were dropped here, because a run's log is limited to {MAX_LOG_SIZE}",
                    first.number - 1 - last_seen
                ),
            });
        let lines = self.head.iter().chain(&gap).chain(&self.tail);
        lines.filter(|line| line.number > after).cloned().collect()
    }

    /// The last few lines of standard error, oldest first.
    pub(crate) fn last_errors(&self) -> Vec<&str> {
        let lines = self.head.iter().chain(&self.tail).rev();
        let errors =
            lines.filter(|line| line.level == Level::Stderr && !line.text.trim().is_empty());
        let mut errors: Vec<&str> = errors.take(5).map(|line| &*line.text).collect();
        errors.reverse();
        errors
    }

    fn push(&mut self, level: Level, text: &[u8], at: Timestamp) {
        self.count += 1;
        let line =
            LogLine { number: self.count, at, level, text: String::from_utf8_lossy(text).into() };
        let size = |line: &LogLine| line.text.len() + LINE_OVERHEAD;
        let half = MAX_LOG_SIZE.bytes() / 2;
        if self.tail.is_empty() && self.head_size + size(&line) <= half {
            self.head_size += size(&line);
            return self.head.push(line);
        }
        self.tail_size += size(&line);
        self.tail.push_back(line);
        while self.tail_size > half {
            self.tail_size -= self.tail.pop_front().as_ref().map_or(0, size);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_masked_across_writes_and_where_a_long_line_is_broken() {
        for (before, chunk) in (0..12).flat_map(|back| [1, 7, 1 << 20].map(|n| (back, n))) {
            let mask = Mask::new(["hunter2"].into_iter()).unwrap();
            let (mut log, padding) = (Log { mask, ..Log::default() }, ".".repeat(MAX_LINE_BYTES));
            let text = format!("{}hunter2{padding}hunter2", &padding[before..]);
            for part in text.as_bytes().chunks(chunk) {
                log.write(Level::Stdout, part, Timestamp::MIN);
            }
            log.flush(Timestamp::MIN);
            let shown: String = log.lines(0).into_iter().map(|line| line.text).collect();
            assert!(shown == text.replace("hunter2", "***"), "{before} {chunk}");
        }
    }

    #[test]
    fn a_long_line_is_broken_between_characters_whatever_the_writes() {
        let (mut log, text) = (Log::default(), "日".repeat(MAX_LINE_BYTES / 2));
        text.as_bytes()
            .chunks(1000)
            .for_each(|chunk| log.write(Level::Stdout, chunk, Timestamp::MIN));
        log.flush(Timestamp::MIN);
        let lines: Vec<String> = log.lines(0).into_iter().map(|line| line.text).collect();
        assert_eq!((lines.len(), lines.concat()), (2, text));
    }
}
