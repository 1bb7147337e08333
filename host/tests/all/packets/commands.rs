//! Each command of the writer, against the encodings in AMD's builder and the kernel's packet headers.

use super::gpu;
use proptest::prelude::*;
use wavetap_core::pm4::{
    Atomic, Caches, Compare, Condition, CopyOptions, Destination, EventType, Packet, Packets,
    RegisterPath, Source, Stream,
};
use wavetap_core::topology::Xcc;
use wavetap_core::{BuildError, GpuAddress, RegisterAddress};

const AT: GpuAddress = GpuAddress(0x7f_0000_1000);

fn try_write(name: &str, commands: impl FnOnce(&mut Stream<'_>)) -> Result<Vec<u32>, BuildError> {
    let mut buffer = vec![0; 1 << 16];
    let mut out = Stream::new(gpu(name).chip(), &mut buffer);
    commands(&mut out);
    out.finish().map(<[u32]>::to_vec)
}

/// What `commands` write, as hexadecimal without leading zeros.
fn hex(name: &str, commands: impl FnOnce(&mut Stream<'_>)) -> String {
    try_write(name, commands)
        .unwrap()
        .iter()
        .map(|dword| format!("{dword:x}"))
        .collect::<Vec<_>>()
        .join(" ")
}

fn gfx9(commands: impl FnOnce(&mut Stream<'_>)) -> String {
    hex("gfx90a", commands)
}

fn refusal(commands: impl FnOnce(&mut Stream<'_>)) -> String {
    try_write("gfx90a", commands).unwrap_err().to_string()
}

#[test]
fn atomics_have_their_operations_operands_and_retry_loop() {
    let swap_if = |blocking| Atomic::CompareAndSwap {
        expected: 6,
        new: 7,
        blocking,
    };
    assert_eq!(
        gfx9(|out| out.atomic32(AT, Atomic::Increment)),
        "c0071e00 200000f 1000 7f 1 0 0 0 0"
    );
    assert_eq!(
        gfx9(|out| out.atomic32(AT, Atomic::Decrement)),
        "c0071e00 2000010 1000 7f 1 0 0 0 0"
    );
    assert_eq!(
        gfx9(|out| out.atomic32(AT, Atomic::Swap(9))),
        "c0071e00 2000007 1000 7f 9 0 0 0 0"
    );
    assert_eq!(
        gfx9(|out| out.atomic32(AT, swap_if(false))),
        "c0071e00 2000008 1000 7f 7 0 6 0 0"
    );
    assert_eq!(
        gfx9(|out| out.atomic32(AT, swap_if(true))),
        "c0071e00 2000108 1000 7f 7 0 6 0 80"
    );
    assert_eq!(
        gfx9(|out| out.atomic64(AT, Atomic::Add(3 << 32 | 2))),
        "c0071e00 200002f 1000 7f 2 3 0 0 0"
    );
    assert_eq!(
        gfx9(|out| out.atomic64(AT, Atomic::Subtract(2))),
        "c0071e00 2000030 1000 7f 2 0 0 0 0"
    );
    let wide = Atomic::CompareAndSwap {
        expected: 5 << 32,
        new: 1,
        blocking: true,
    };
    assert_eq!(
        hex("gfx1201", |out| out.atomic64(AT, wide)),
        "c0071e00 6000128 1000 7f 1 0 0 5 80"
    );
}

#[test]
fn a_host_address_is_swapped_with_pcie_atomics_and_written_without() {
    assert_eq!(
        gfx9(|out| out.update_host_address(AT, 1 << 32, true)),
        "c0071e00 2000027 1000 7f 0 1 0 0 0"
    );
    assert_eq!(
        gfx9(|out| out.update_host_address(AT, 1 << 32, false)),
        "c0043700 2100500 1000 7f 0 1"
    );
    assert_eq!(
        gfx9(|out| out.write32(AT.offset(4), 9)),
        "c0033700 2100500 1004 7f 9"
    );
}

#[test]
fn waits_name_their_space_test_and_interval() {
    let until = Condition::new(0xf0, Compare::NOT_EQUAL, 0x10);
    assert_eq!(
        gfx9(|out| out.wait_for_memory(AT, until)),
        "c0053c00 14 1000 7f 10 f0 4"
    );
    let busy =
        |out: &mut Stream<'_>| out.wait_for_register(RegisterAddress(0xd9f4), Condition::clear(2));
    assert_eq!(hex("gfx1100", busy), "c0053c00 3 d9f4 0 0 2 10");
}

#[test]
fn flushes_take_each_generations_form() {
    assert_eq!(
        gfx9(|out| out.fence()),
        "c0055800 840000 ffffffff ffffff 0 0 4"
    );
    assert_eq!(
        gfx9(|out| out.wait_idle()),
        "c0004600 407 c0055800 28c40000 ffffffff ffffff 0 0 4"
    );
    let upper = Caches::VECTOR | Caches::INSTRUCTION;
    assert_eq!(
        gfx9(|out| out.flush_caches(upper)),
        "c0055800 20400000 ffffffff ffffff 0 0 4"
    );
    assert_eq!(
        hex("gfx1100", |out| out.flush_caches(Caches::ALL)),
        "c0065800 0 ffffffff ffffff 0 0 4 c3b1"
    );
    assert_eq!(
        hex("gfx1250", |out| out.flush_caches(Caches::ALL)),
        "c0065800 0 ffffffff ffffff 0 0 4 c1a1"
    );
    assert_eq!(
        hex("gfx1030", |out| out.flush_range(AT, 300)),
        "c0065800 0 2 0 7f000010 0 10 18000"
    );
}

#[test]
fn events_notifications_and_dma_have_their_encodings() {
    assert_eq!(
        gfx9(|out| out.event(EventType::PERFCOUNTER_SAMPLE)),
        "c0004600 1b"
    );
    assert!(
        gfx9(|out| out.event_and_flush(EventType::THREAD_TRACE_START))
            .starts_with("c0004600 33 c0055800 28c40000")
    );
    assert_eq!(
        gfx9(|out| out.notify(AT, 5, true)),
        "c0064900 2028528 22000000 1000 7f 5 0 0"
    );
    assert_eq!(
        hex("gfx1201", |out| out.notify(AT, 5, false)),
        "c0064900 6600528 20000000 1000 7f 5 0 0"
    );
    assert_eq!(
        gfx9(|out| out.dma(AT, GpuAddress(3), 64, true)),
        "c0055000 2002000 1000 7f 3 0 40000040"
    );
    assert_eq!(
        hex("gfx1201", |out| out.indirect_buffer(AT, 9)),
        "c0023f00 1000 7f 30800009"
    );
}

#[test]
fn conditions_queries_and_config_writes_are_not_left_empty() {
    assert_eq!(
        gfx9(|out| out.only_if(AT, Stream::barrier)),
        "c0032200 1000 7f 0 2 c0004600 407"
    );
    assert_eq!(
        gfx9(|out| out.event_query(EventType::SAMPLE_PIPELINESTAT, AT)),
        "c0024600 21e 1000 7f"
    );
    assert_eq!(
        gfx9(|out| out.set_config(RegisterAddress(0x2004), 1)),
        "c0016800 4 1"
    );
}

#[test]
fn a_register_is_written_by_the_packet_and_path_that_reach_it() {
    let set = |name, register| hex(name, |out| out.set_register(RegisterAddress(register), 1));
    assert_eq!(set("gfx90a", 0xd808), "c0017900 1808 1");
    assert_eq!(set("gfx90a", 0xc42), "c0044000 5 1 0 c42 0");
    assert_eq!(set("gfx1030", 0x2345), "c0044000 405 1 0 2345 0");
    let address = RegisterAddress(0xd07);
    assert_eq!(
        gfx9(|out| out.set_privileged(RegisterPath::Smn { io_die: 3, address }, 1)),
        "c0044000 5 1 0 c0000d07 1"
    );
    let chiplet = RegisterPath::Chiplet { io_die: 1, address };
    assert_eq!(
        hex("gfx1250", |out| out.set_privileged(chiplet, 1)),
        "c0044000 6006005 1 0 40000d07 2"
    );
}

#[test]
fn what_does_not_fit_is_refused_with_its_limit() {
    let copy =
        |out: &mut Stream<'_>, from| out.copy(from, Destination::Memory(AT), CopyOptions::DWORD);
    let cases = [
        (
            refusal(|out| out.atomic32(AT.offset(4), Atomic::Increment)),
            "aligned to 8 bytes, and 0x7f00001004 is not",
        ),
        (
            refusal(|out| out.write32(GpuAddress(1 << 48), 0)),
            "48 address bits",
        ),
        (
            refusal(|out| out.flush_range(AT, u64::MAX)),
            "48 address bits",
        ),
        (
            refusal(|out| out.dma(AT, AT, 0x1f_ffff, false)),
            "from 0 to 2097150, not 2097151",
        ),
        (
            refusal(|out| out.indirect_buffer(AT, 1 << 20)),
            "`dwords` of INDIRECT_BUFFER must be from 0 to 1048575",
        ),
        (
            refusal(|out| out.set_sh(RegisterAddress(0xc200), 0)),
            "SET_SH_REG reaches registers 0x2c00 to 0x2fff",
        ),
        (
            refusal(|out| copy(out, Source::Immediate(1 << 32))),
            "from 0 to 4294967295",
        ),
        (
            refusal(|out| out.only_on(Xcc(8), Stream::barrier)),
            "from 0 to 7, not 8",
        ),
        (
            refusal(|out| out.only_on(Xcc(0), |out| out.only_on(Xcc(1), Stream::barrier))),
            "inside another",
        ),
        (
            refusal(|out| {
                out.only_if(AT, |out| {
                    for _ in 0..0x2000 {
                        out.barrier();
                    }
                })
            }),
            "from 0 to 16383, not 16384",
        ),
        (
            refusal(|out| out.event_query(EventType::PERFCOUNTER_STOP, AT)),
            "PERFCOUNTER_STOP gives no answer",
        ),
    ];
    for (message, expected) in cases {
        assert!(message.contains(expected), "{message}");
    }
}

/// Writes the command numbered `which`, out of any operands.
fn any_command(out: &mut Stream<'_>, (which, address, value): (u8, u64, u64)) {
    let address = GpuAddress(address);
    let register = RegisterAddress(value as u32 >> 16);
    match which {
        0 => out.atomic64(address, Atomic::Add(value)),
        1 => out.write64(address, value),
        2 => out.notify(address, value as u32, value & 1 == 0),
        3 => out.dma(address, AT, value as usize >> 44, false),
        4 => out.flush_range(address, value >> 30),
        5 => out.wait_for_memory(address, Condition::clear(value as u32)),
        6 => out.copy(
            Source::Register(register.into()),
            Destination::Memory(address),
            CopyOptions::QWORD,
        ),
        7 => out.only_on(Xcc(value as u8 % 8), |out| out.set_privileged(register, 1)),
        _ => out.only_if(address, |out| {
            out.indirect_buffer(address, value as usize >> 44)
        }),
    }
}

proptest! {
    #![proptest_config(wavetap_testkit::seeded(128))]

    #[test]
    fn what_is_built_parses_back_and_a_short_buffer_learns_the_size(
        name in prop::sample::select(&["gfx906", "gfx942", "gfx1030", "gfx1100", "gfx1201", "gfx1250"][..]),
        commands in prop::collection::vec((0..9u8, (0..1u64 << 43).prop_map(|line| line * 8), any::<u64>()), 1..12),
        short_by in 1..5usize,
    ) {
        let write = |out: &mut Stream<'_>| {
            for &command in &commands {
                any_command(out, command);
            }
        };
        let dwords = try_write(name, write).unwrap();
        let packets: Vec<_> = Packets::new(&dwords).map(Result::unwrap).collect();
        assert!(!packets.iter().any(|packet| matches!(packet, Packet::Other(_))));
        assert_eq!(packets.iter().flat_map(Packet::dwords).collect::<Vec<_>>(), dwords);

        let mut buffer = vec![0; dwords.len() - short_by];
        let mut out = Stream::new(gpu(name).chip(), &mut buffer);
        write(&mut out);
        assert_eq!(out.finish(), Err(BuildError::Full { needed: dwords.len(), capacity: dwords.len() - short_by }));
    }

    #[test]
    fn any_operands_give_whole_packets_or_an_error(command in (0..9u8, any::<u64>(), any::<u64>()), high in 0..64u32) {
        if let Ok(dwords) = try_write("gfx942", |out| any_command(out, (command.0, command.1 >> high, command.2))) {
            assert!(Packets::new(&dwords).all(|packet| packet.is_ok()));
        }
    }
}
