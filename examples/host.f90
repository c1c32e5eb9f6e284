! A host in Fortran: sweeps the current into a leaky integrate-and-fire neuron.
!     gfortran host.f90 $(pkg-config --libs neurobatch) -o host && ./host [OPTIONS]
program host
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: error_unit
  implicit none

  integer(c_int32_t), parameter :: nb_abi = 1, nb_float64 = 2, nb_host = 0

  type, bind(c) :: nb_array
    type(c_ptr) :: data
    integer(c_int32_t) :: dtype, memory
    integer(c_int64_t) :: ndim, shape(6)
  end type

  interface
    integer(c_int32_t) function nb_init(abi, options, batch) bind(c)
      import
      integer(c_int32_t), value :: abi
      character(kind=c_char), intent(in) :: options(*)
      type(c_ptr), intent(out) :: batch
    end function
    integer(c_int32_t) function nb_configure(batch, config) bind(c)
      import
      type(c_ptr), value :: batch
      character(kind=c_char), intent(in) :: config(*)
    end function
    integer(c_int32_t) function nb_step(batch, ticks, frame) bind(c)
      import
      type(c_ptr), value :: batch
      integer(c_int64_t), value :: ticks
      type(c_ptr), intent(out) :: frame
    end function
    integer(c_int32_t) function nb_read(batch, frame, name, view) bind(c)
      import
      type(c_ptr), value :: batch, frame
      character(kind=c_char), intent(in) :: name(*)
      type(nb_array), intent(out) :: view
    end function
    ! No intent(in) on `into`: the compiler might assume that its data stays as it is.
    integer(c_int32_t) function nb_get(batch, name, into) bind(c)
      import
      type(c_ptr), value :: batch
      character(kind=c_char), intent(in) :: name(*)
      type(nb_array) :: into
    end function
    subroutine nb_release(frame) bind(c)
      import
      type(c_ptr), value :: frame
    end subroutine
    subroutine nb_finalize(batch) bind(c)
      import
      type(c_ptr), value :: batch
    end subroutine
    type(c_ptr) function nb_error(batch) bind(c)
      import
      type(c_ptr), value :: batch
    end function
    integer(c_size_t) function strlen(text) bind(c)
      import
      type(c_ptr), value :: text
    end function
  end interface

  character(*), parameter :: config = '{"version": 1, "dt": 0.1, "method": "exp_euler",' // &
    '"populations": {"cell": {"parameters": {"current": 0}, "state": {"v": 0},' // &
    '  "equations": ["dv/dt = (current - v) / 10"],' // &
    '  "spike": {"when": "v > 1", "reset": ["v = 0"]}}},' // &
    '"batch": [{"axis": "drive", "set": {"cell.current": [0.5, 1.2, 1.6, 2.0]}}],' // &
    '"record": {"v": {"of": "cell.v", "every": 1}},' // &
    '"measure": {"count": {"spikes": "cell", "stat": "count"}}}'

  ! Fortran lists the axes backwards: C's [sample, simulation, neuron] is (neuron, simulation, sample).
  real(c_double), target :: currents(1, 4), counts(1, 4)
  real(c_float), pointer :: v(:, :, :)
  character(4096) :: options = '{}'
  type(c_ptr) :: batch, frame
  type(nb_array) :: view
  integer :: s

  if (command_argument_count() > 0) call get_command_argument(1, options)
  call check(nb_init(nb_abi, trim(options) // c_null_char, batch))
  call check(nb_configure(batch, config // c_null_char))
  call check(nb_step(batch, 1000_c_int64_t, frame))
  call check(nb_read(batch, frame, 'v' // c_null_char, view))
  call c_f_pointer(view%data, v, view%shape(3:1:-1)) ! valid until nb_release
  call get('cell.current', currents)
  call get('count', counts)

  print '(a)', 'current  v at 5 ms  spikes'
  print '(f7.1, f11.5, i8)', (currents(1, s), v(1, s, 6), nint(counts(1, s)), s = 1, 4)

  call nb_release(frame)
  call nb_finalize(batch)

contains

  subroutine get(name, values)
    character(*), intent(in) :: name
    real(c_double), target, contiguous, intent(out) :: values(:, :)
    type(nb_array) :: into
    into = nb_array(c_loc(values), nb_float64, nb_host, 2, [size(values, 2), size(values, 1), 0, 0, 0, 0])
    call check(nb_get(batch, name // c_null_char, into))
  end subroutine

  subroutine check(status)
    integer(c_int32_t), intent(in) :: status
    character(kind=c_char), pointer :: message(:)
    if (status == 0) return
    call c_f_pointer(nb_error(batch), message, [strlen(nb_error(batch))])
    write (error_unit, '(*(a))') message
    stop 1
  end subroutine
end program
