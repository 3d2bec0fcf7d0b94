use super::kernels;

#[test]
fn built_in_functions_work() {
    let program = kernels("language.cl", 3, "-cl-std=CL3.0 -w");
    program.run().exits(0);
    program.check().clean();
}

#[test]
fn collectives_give_their_values_and_no_findings() {
    let program = kernels("collectives.cl", 2, "-cl-std=CL3.0");
    program.run().exits(0);
    program.flags(["--target", "gfx942"]).check().clean();
}

#[test]
fn printf_takes_vectors() {
    let ones_and_twos = format!("{} {}", ["1"; 16].join(","), ["2"; 16].join(","));
    let expected = format!(
        "plain 100%\n\
         -1  2.50 text c 18446744073709551615 -56 65535 0xff\n\
         -1,2,3,4| 1,65535|1.0,2.0,3.5|10000000000,f|5.000000e-01,1.000000e+02|0.25,8.00\n\
         {ones_and_twos} 3,3,3,3 end\n\
         chosen 7\n"
    );
    assert_eq!(kernels("printf.cl", 1, "-w").run().exits(0).stdout, expected);
}

#[test]
fn denormals_are_flushed_only_on_request() {
    kernels("denormals.cl", 1, "-DBITS=0x80400000").run().exits(0);
    kernels("denormals.cl", 1, "-DBITS=0x80000000 -cl-denorms-are-zero").run().exits(0);
}
