//! Any bytes may be given to `hopcheck avc`.
#![no_main]

use hopcheck_core::audit;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (mut summary, mut complete) = (audit::Summary::default(), 0);
    audit::read(input, |item| {
        if let audit::LogItem::Denial(denial) = &item {
            complete += u64::from(denial.is_complete() && denial.kind != audit::Kind::Error);
            assert!(!serde_json::to_string(denial).expect("it can be stored").contains('\n'));
            assert!(!denial.to_string().is_empty());
        }
        summary.add(item);
    })
    .expect("bytes in memory can be read");
    assert_eq!(summary.denials, complete);
    let _ = (summary.to_string(), summary.notes(), summary.signature());
});
