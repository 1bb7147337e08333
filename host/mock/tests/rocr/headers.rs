//! Every offset, size and constant that wavetap assumes, held against the runtime's own headers by a C++ compiler.

use crate::runtime::RUNTIME;
use std::mem::offset_of;
use std::process::Command;
use wavetap_core::aql::{Barrier, Header, InterceptMarker, KernelDispatch, PacketType, Scope};
use wavetap_hsa::{Descriptor, sys};

const PRELUDE: &str = "
#define AMD_INTERNAL_BUILD
#include <hsa_api_trace.h>
#include <hsa_ven_amd_loader.h>
#include <amd_hsa_kernel_code.h>
#include <type_traits>
template <class T> constexpr size_t width() { if constexpr (std::is_void_v<T>) return 0; else return sizeof(T); }
template <class R, class... A> constexpr size_t shape(R (*)(A...)) {
    size_t digits = width<R>();
    ((digits = digits * 10 + sizeof(A)), ...);
    return digits;
}
";

macro_rules! places {
    ($($rust:ty, $c:literal { $($field:ident: $theirs:ident),* })*) => {
        [$($((concat!("offsetof(", $c, ", ", stringify!($theirs), ")"), offset_of!($rust, $field)),)*)*]
    };
}

fn packet_facts() -> Vec<sys::Fact> {
    let places = places! {
        KernelDispatch, "hsa_kernel_dispatch_packet_t" {
            setup: setup, workgroup: workgroup_size_x, grid: grid_size_x, private_segment_bytes: private_segment_size,
            group_segment_bytes: group_segment_size, kernel_object: kernel_object, arguments: kernarg_address,
            completion_signal: completion_signal
        }
        Barrier, "hsa_barrier_and_packet_t" { signals: dep_signal, completion_signal: completion_signal }
        InterceptMarker, "amd_aql_intercept_marker_t" { callback: callback, user_data: user_data }
        // A descriptor's later words lie where they did in its forerunner, which is all that these headers have.
        Descriptor, "amd_kernel_code_t" { rsrc1: compute_pgm_rsrc1, properties: kernel_code_properties }
    };
    let header = |header: Header| usize::from(header.0);
    let plain = Header::new(PacketType::VENDOR);
    let values = [
        (
            "sizeof(hsa_kernel_dispatch_packet_t)",
            size_of::<KernelDispatch>(),
        ),
        ("HSA_PACKET_TYPE_VENDOR_SPECIFIC", header(plain)),
        ("HSA_PACKET_TYPE_INVALID", PacketType::INVALID.0.into()),
        (
            "HSA_PACKET_TYPE_KERNEL_DISPATCH",
            PacketType::KERNEL_DISPATCH.0.into(),
        ),
        (
            "HSA_PACKET_TYPE_BARRIER_AND",
            PacketType::BARRIER_AND.0.into(),
        ),
        (
            "HSA_PACKET_TYPE_BARRIER_OR",
            PacketType::BARRIER_OR.0.into(),
        ),
        (
            "1 << HSA_PACKET_HEADER_BARRIER",
            header(plain.with_barrier()),
        ),
        (
            "HSA_FENCE_SCOPE_SYSTEM << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE",
            header(plain.with_fences(Scope::SYSTEM, Scope::NONE)),
        ),
        (
            "HSA_FENCE_SCOPE_AGENT << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE",
            header(plain.with_fences(Scope::NONE, Scope::AGENT)),
        ),
    ];
    [&places[..], &values].concat()
}

fn complaints(facts: impl Iterator<Item = sys::Fact>) -> String {
    let assertion = |(expression, value): sys::Fact| {
        format!(
            "static_assert(({}) == {value}ul);\n",
            expression.replace("r#", "")
        )
    };
    let source = tempfile::Builder::new().suffix(".cpp").tempfile().unwrap();
    std::fs::write(
        &source,
        PRELUDE.to_owned() + &facts.map(assertion).collect::<String>(),
    )
    .unwrap();
    let mut compiler = Command::new("c++");
    compiler
        .args(["-std=c++17", "-fsyntax-only", "-w", "-I"])
        .arg(RUNTIME.prefix.join("include/hsa"))
        .arg(source.path());
    String::from_utf8_lossy(&compiler.output().unwrap().stderr).into_owned()
}

#[test]
fn the_bindings_and_the_packets_match_the_headers() {
    let complaints = complaints(sys::facts().chain(packet_facts()));
    assert!(complaints.is_empty(), "{complaints}");
}

#[test]
fn a_wrong_slot_is_noticed() {
    assert!(
        complaints([("offsetof(CoreApiTable, hsa_queue_create_fn)", 80)].into_iter())
            .contains("static assertion")
    );
}
