#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| plimsoll::fuzz::shell(text));
