//! The `plimsoll` binary.

/// With glibc's allocator, allocation is a sixth of a request's cost.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    plimsoll::run()
}
