//! With the `v` flag, QuickJS applies the rules of a character class to the whole pattern, and so refuses `/a-b/v`
//! and `/a::b/v`. `build.rs` puts this in front of its compiler, which is given those characters as escapes.

use std::ffi::{c_char, c_int, c_void};

const UNICODE_SETS: c_int = 1 << 8;
/// A class may not hold two of these in a row. The second of a pair is never part of a group's opening.
const NOT_DOUBLED: &[u8] = b"&!#%,:;<=>@`~";

unsafe extern "C" {
    fn __real_lre_compile(
        length: *mut c_int,
        error: *mut c_char,
        error_size: c_int,
        pattern: *const u8,
        pattern_size: usize,
        flags: c_int,
        context: *mut c_void,
    ) -> *mut u8;
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_lre_compile(
    length: *mut c_int,
    error: *mut c_char,
    error_size: c_int,
    pattern: *const u8,
    pattern_size: usize,
    flags: c_int,
    context: *mut c_void,
) -> *mut u8 {
    // SAFETY: QuickJS passes this many bytes, and either pattern has the NUL after them that its compiler expects.
    unsafe {
        let given = std::slice::from_raw_parts(pattern, pattern_size);
        let escaped = (flags & UNICODE_SETS != 0).then(|| escape_outside_classes(given));
        let (pattern, size) = escaped.as_ref().map_or((pattern, pattern_size), |it| (it.as_ptr(), it.len() - 1));
        __real_lre_compile(length, error, error_size, pattern, size, flags, context)
    }
}

fn escape_outside_classes(pattern: &[u8]) -> Vec<u8> {
    let (mut escaped, mut bytes) = (Vec::new(), pattern.iter().copied());
    // `in_modifiers` is for the dash of `(?i-m:`.
    let (mut class_depth, mut previous, mut in_modifiers) = (0_usize, 0, false);
    while let Some(byte) = bytes.next() {
        let is_refused =
            byte == b'/' || (byte == b'-' && !in_modifiers) || (byte == previous && NOT_DOUBLED.contains(&byte));
        match byte {
            b'\\' => escaped.extend([byte].into_iter().chain(bytes.next())),
            _ if class_depth == 0 && is_refused => escaped.extend(format!("\\x{byte:02x}").bytes()),
            _ => escaped.push(byte),
        }
        class_depth = (class_depth + usize::from(byte == b'[')).saturating_sub(usize::from(byte == b']'));
        in_modifiers = (previous == b'(' && byte == b'?') || (in_modifiers && b"ims".contains(&byte));
        previous = byte;
    }
    escaped.push(0);
    escaped
}
